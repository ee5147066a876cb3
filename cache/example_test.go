package cache_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/gitshelf/gitshelf/cache"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	node, err := cache.Open("/var/lib/gitshelf/cache", cache.Options{})
	if err != nil {
		log.Fatal(err)
	}
	repo := cache.Repo{
		URL: "https://github.com/acme/app.git", Entry: "github.com/acme/",
		Credential: func(context.Context) (cache.Credential, error) {
			return cache.Credential{Password: os.Getenv("ACME_GIT_TOKEN")}, nil
		},
	}
	mount, err := node.Attach(ctx, repo, cache.Use{User: "sandbox-1", Progress: os.Stderr})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = node.Release("sandbox-1") }()
	go func() { _ = node.Keep(ctx, repo) }()
	fmt.Println("mount read-only:", mount.Dir)
}
