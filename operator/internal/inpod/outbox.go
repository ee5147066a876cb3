package inpod

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/privateca"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

const (
	// deliveryTimeout bounds what a server that hangs adds to a push.
	deliveryTimeout  = 15 * time.Second
	deliveryInterval = 10 * time.Second
)

// outbox keeps outcomes until the server has them, a file for each. It sends them
// with the sandbox's own token, as the pod has no other, and goes with the pod.
type outbox struct {
	dir   string
	shelf sandbox.Shelf
}

// ownOutbox is nil in a sandbox of no project.
func ownOutbox() (*outbox, error) {
	spec, err := sandbox.Load()
	if err != nil || spec.Shelf == nil {
		return nil, err
	}
	return &outbox{filepath.Join(PublisherDir, "outbox"), *spec.Shelf}, nil
}

// Report implements verbs.Executor. Its stderr is the container's log, or the progress of a push from outside.
func (o Orders) Report(ctx context.Context, outcome gitshelf.Outcome) {
	box, err := ownOutbox()
	if box != nil {
		outcome.Sandbox, outcome.Demand = o.Sandbox, box.shelf.Demand
		if err = box.add(outcome); err == nil {
			err = box.deliver(ctx)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "the project has no event of this yet:", err)
	}
}

// keepDelivering sends what an outage held back.
func keepDelivering(ctx context.Context) {
	for timing.Sleep(ctx, deliveryInterval) == nil {
		// There is no spec until the pod is bound. Report says what else may be wrong.
		if box, _ := ownOutbox(); box != nil {
			_ = box.deliver(ctx) // it is tried again
		}
	}
}

func (b outbox) add(outcome gitshelf.Outcome) error {
	text, _ := json.Marshal(outcome) // plain data cannot fail
	if err := durable.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(b.dir, fmt.Sprintf("%020d-%s.json", time.Now().UnixNano(), rand.Text())), text, 0o600)
}

// deliver sends them in order. One that the server refuses is dropped, since it would hold up the rest.
func (b outbox) deliver(ctx context.Context) (refused error) {
	waiting := func() []string {
		files, _ := filepath.Glob(filepath.Join(b.dir, "*.json")) // the pattern is valid
		return files
	}
	if len(waiting()) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	lock, err := filelock.Take(ctx, filelock.Exclusive, filepath.Join(b.dir, "lock"))
	if err != nil {
		return err
	}
	defer filelock.Release(lock)
	var authorities []privateca.Authority
	if b.shelf.CAFile != "" {
		authority, err := privateca.Read(b.shelf.CAFile)
		if err != nil {
			return err
		}
		authorities = append(authorities, authority)
	}
	web := &http.Client{Transport: privateca.Transport(privateca.Roots(authorities...))}
	defer web.CloseIdleConnections()
	server, err := client.New(client.Config{URL: b.shelf.Server, TokenFile: b.shelf.TokenFile, HTTPClient: web})
	if err != nil {
		return err
	}
	for _, file := range waiting() {
		var outcome gitshelf.Outcome
		text, err := os.ReadFile(file)
		if err == nil {
			_ = json.Unmarshal(text, &outcome) // the server refuses an empty one
			_, err = server.ReportOutcome(ctx, b.shelf.Project, outcome, filepath.Base(file))
		}
		if err != nil && !errors.Is(err, gitshelf.ErrInvalid) && !errors.Is(err, gitshelf.ErrRefused) && !errors.Is(err, gitshelf.ErrNotFound) {
			return err
		}
		refused = errors.Join(refused, err, os.Remove(file))
	}
	return refused
}
