package host

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
)

const (
	// deliveryTimeout bounds what a server that hangs adds to a command.
	deliveryTimeout = 15 * time.Second
	// outboxRetention is how long an outbox entry waits for a caller who may run it.
	outboxRetention = 30 * 24 * time.Hour
	// refusalPause is the time between tries of one that the server refuses.
	refusalPause = time.Hour
)

// outboxEntry is a call that a server has yet to get. It waits in the outbox, which outlasts
// both an outage and its sandbox, until some process can deliver it.
type outboxEntry struct {
	Sandbox   string    `json:"sandbox"`
	Server    string    `json:"server"`
	Project   string    `json:"project"`
	Since     time.Time `json:"since"`
	NotBefore time.Time `json:"notBefore,omitzero"`
	// ProjectUID is empty if the sandbox's record had none.
	ProjectUID string `json:"projectUid,omitempty"`

	// One of these is set. RevokeByRequest is a token's request whose answer was never seen.
	Revoke          string                  `json:"revoke,omitempty"`
	RevokeByRequest *gitshelf.TokenRequest  `json:"unmint,omitempty"`
	Report          *gitshelf.SandboxReport `json:"report,omitempty"`
	Outcome         *gitshelf.Outcome       `json:"outcome,omitempty"`
	Key             string                  `json:"key,omitempty"`

	file string
}

func (e *Executor) outboxDir() string { return filepath.Join(e.Dir, "outbox") }

// enqueue does nothing for a sandbox of no project.
func (e *Executor) enqueue(r record, queued outboxEntry) error {
	if r.Plan.Project == "" {
		return nil
	}
	queued.Sandbox, queued.Server, queued.Project, queued.Since = r.UID, r.Server, r.Plan.Project, e.now()
	queued.ProjectUID = r.ProjectUID
	queued.file = filepath.Join(e.outboxDir(), fmt.Sprintf("%020d-%s.json", queued.Since.UnixNano(), rand.Text()))
	if err := durable.MkdirAll(e.outboxDir(), 0o700); err != nil {
		return err
	}
	return queued.save()
}

func (queued outboxEntry) save() error {
	text, err := json.Marshal(queued)
	if err != nil {
		return err
	}
	return durable.WriteFile(queued.file, text, 0o600)
}

// dueEntries returns those that are due, oldest first.
func (e *Executor) dueEntries() (all []outboxEntry) {
	entries, _ := os.ReadDir(e.outboxDir()) // absent until the first
	for _, entry := range entries {
		queued := outboxEntry{file: filepath.Join(e.outboxDir(), entry.Name())}
		text, _ := os.ReadFile(queued.file) // another process may have delivered it
		if filepath.Ext(queued.file) == ".json" && json.Unmarshal(text, &queued) == nil && e.now().After(queued.NotBefore) {
			all = append(all, queued)
		}
	}
	return all
}

func (e *Executor) hasQueued(uid string) bool {
	return slices.ContainsFunc(e.dueEntries(), func(queued outboxEntry) bool { return queued.Sandbox == uid })
}

func (e *Executor) reaches(server string) bool { return e.Server != nil && e.Server.URL() == server }

// deliver sends the entries for this executor's server, in order.
func (e *Executor) deliver(ctx context.Context) {
	if !slices.ContainsFunc(e.dueEntries(), func(queued outboxEntry) bool { return e.reaches(queued.Server) }) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	unlock, err := acquire(ctx, filepath.Join(e.outboxDir(), "lock"), filelock.Exclusive)
	if err != nil {
		return
	}
	defer unlock()
	for _, queued := range e.dueEntries() {
		if !e.reaches(queued.Server) {
			continue
		}
		err := e.run(ctx, queued)
		if err == nil || e.now().Sub(queued.Since) > outboxRetention {
			_ = os.Remove(queued.file) // a repeat is harmless
			continue
		}
		e.Log.Debug("an outbox entry waits", "project", queued.Project, "error", err)
		if !wasRefused(err) {
			return
		}
		// Another caller may see the project, or it may be undeleted.
		queued.NotBefore = e.now().Add(refusalPause)
		_ = queued.save() // or it is tried again sooner
	}
}

func (e *Executor) run(ctx context.Context, queued outboxEntry) error {
	// A token's id means nothing in another project, but a report or a request would.
	if queued.ProjectUID != "" && queued.Revoke == "" {
		project, err := e.Server.Project(ctx, queued.Project)
		if err != nil {
			return err
		}
		if project.UID != queued.ProjectUID {
			return executor.ProjectReplaced(queued.Sandbox, queued.Project)
		}
	}
	if queued.Report != nil {
		_, err := e.Server.ReportSandbox(ctx, queued.Project, *queued.Report, queued.Key)
		return err
	}
	if queued.Outcome != nil {
		_, err := e.Server.ReportOutcome(ctx, queued.Project, *queued.Outcome, queued.Key)
		return err
	}
	if queued.RevokeByRequest != nil {
		// The idempotency key brings back the first answer.
		token, err := e.Server.CreateToken(ctx, queued.Project, *queued.RevokeByRequest)
		if errors.Is(err, gitshelf.ErrConflict) {
			return nil // the demand is closed, and its tokens with it
		}
		if err != nil {
			return err
		}
		queued.Revoke = token.ID
	}
	return e.Server.RevokeToken(ctx, queued.Project, queued.Revoke)
}

func isAny(err error, codes ...gitshelf.Code) bool {
	return slices.ContainsFunc(codes, func(code gitshelf.Code) bool { return errors.Is(err, code) })
}

// wasRefused reports that the server answered, and did nothing.
func wasRefused(err error) bool {
	return isAny(err, gitshelf.ErrInvalid, gitshelf.ErrRefused, gitshelf.ErrConflict, gitshelf.ErrNotFound, gitshelf.ErrForbidden)
}
