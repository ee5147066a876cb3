package sandboxtest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/rounds"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var repository = flag.String("repository", "", "the absolute `path` of a repository for BenchmarkWarmAttach, in place of a generated one")

const benchConfig = `git:
  credentials: [{match: "%s/", token: CLONE_TOKEN}]
workspaces:
  fix: {repos: {app: "%s"}}
`

// BenchmarkWarmAttach times the whole of gitshelf workspace create, its fetch
// over HTTPS included, against the two git commands at its heart.
func BenchmarkWarmAttach(b *testing.B) {
	forge, shell := forgetest.Start(b), testbed.NewRepo(b)
	var upstream *forgetest.Repo
	if *repository == "" {
		upstream = forge.LargeRepo("acme/app")
	} else {
		upstream = forge.RepoOf("acme/app", *repository)
	}
	state := filepath.Join(shell.Home, "state")
	shell.Write("gitshelf.yaml", fmt.Sprintf(benchConfig, forge.Host, upstream.URL))
	shell.Env = append(shell.Env, "GITSHELF_STATE="+state, "GITSHELF_CA_FILE="+forge.CAFile, "CLONE_TOKEN="+forge.ReadToken)
	key, err := cache.Key("", upstream.URL)
	if err != nil {
		b.Fatal(err)
	}
	// Each starts with nothing of the last one's left to write.
	timed := func(work func()) time.Duration {
		syscall.Sync()
		return rounds.Time(work)
	}
	create := func() time.Duration {
		defer shell.Shell("gitshelf workspace delete bench --force")
		return timed(func() { shell.Shell("gitshelf workspace create fix --name bench") })
	}
	byHand := func(options ...string) func() time.Duration {
		work := filepath.Join(shell.Home, "by-hand")
		return func() time.Duration {
			defer func() { _ = os.RemoveAll(work) }()
			return timed(func() {
				shell.Git(append(options, "clone", "--quiet", "--shared", cache.Dir(filepath.Join(state, "cache"), key), work+"/default")...)
				shell.Git(append(options, "-C", work+"/default", "worktree", "add", "--quiet", "-b", "bench", "../bench")...)
			})
		}
	}
	b.Logf("a cold create took %.1f s", create().Seconds())
	rounds.Compare(b,
		rounds.Work{Name: "git clone --shared and worktree add", Run: byHand()},
		rounds.Work{Name: "… with checkout.workers=0", Run: byHand("-c", "checkout.workers=0")},
		rounds.Work{Name: "gitshelf workspace create", Run: create})
}
