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
	// errandLife is how long an errand waits for a caller who may run it.
	errandLife = 30 * 24 * time.Hour
	// refusalPause is the time between tries of one that the server refuses.
	refusalPause = time.Hour
)

// errand is something owed to a server. It waits in the outbox, which outlasts
// both an outage and its sandbox, until some process can deliver it.
type errand struct {
	Sandbox   string    `json:"sandbox"`
	Server    string    `json:"server"`
	Project   string    `json:"project"`
	Since     time.Time `json:"since"`
	NotBefore time.Time `json:"notBefore,omitzero"`
	// ProjectUID is empty if the sandbox's record had none.
	ProjectUID string `json:"projectUid,omitempty"`

	// One of these is set. Unmint is a token's request whose answer was never seen.
	Revoke string                  `json:"revoke,omitempty"`
	Unmint *gitshelf.TokenRequest  `json:"unmint,omitempty"`
	Report *gitshelf.SandboxReport `json:"report,omitempty"`
	Key    string                  `json:"key,omitempty"`

	file string
}

func (e *Executor) outboxDir() string { return filepath.Join(e.Dir, "outbox") }

// owe does nothing for a sandbox of no project.
func (e *Executor) owe(r record, owed errand) error {
	if r.Plan.Project == "" {
		return nil
	}
	owed.Sandbox, owed.Server, owed.Project, owed.Since = r.UID, r.Server, r.Plan.Project, time.Now()
	owed.ProjectUID = r.ProjectUID
	owed.file = filepath.Join(e.outboxDir(), fmt.Sprintf("%020d-%s.json", owed.Since.UnixNano(), rand.Text()))
	if err := durable.MkdirAll(e.outboxDir(), 0o700); err != nil {
		return err
	}
	return owed.save()
}

func (owed errand) save() error {
	text, err := json.Marshal(owed)
	if err != nil {
		return err
	}
	return durable.WriteFile(owed.file, text, 0o600)
}

// errands returns those that are due, oldest first.
func (e *Executor) errands() (all []errand) {
	entries, _ := os.ReadDir(e.outboxDir()) // absent until the first
	for _, entry := range entries {
		owed := errand{file: filepath.Join(e.outboxDir(), entry.Name())}
		text, _ := os.ReadFile(owed.file) // another process may have delivered it
		if filepath.Ext(owed.file) == ".json" && json.Unmarshal(text, &owed) == nil && time.Now().After(owed.NotBefore) {
			all = append(all, owed)
		}
	}
	return all
}

func (e *Executor) owes(uid string) bool {
	return slices.ContainsFunc(e.errands(), func(owed errand) bool { return owed.Sandbox == uid })
}

func (e *Executor) reaches(server string) bool { return e.Server != nil && e.Server.URL() == server }

// deliver runs the errands for this executor's server, in order.
func (e *Executor) deliver(ctx context.Context) {
	if !slices.ContainsFunc(e.errands(), func(owed errand) bool { return e.reaches(owed.Server) }) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	unlock, err := acquire(ctx, filepath.Join(e.outboxDir(), "lock"), filelock.Exclusive)
	if err != nil {
		return
	}
	defer unlock()
	for _, owed := range e.errands() {
		if !e.reaches(owed.Server) {
			continue
		}
		err := e.run(ctx, owed)
		if err == nil || time.Since(owed.Since) > errandLife {
			_ = os.Remove(owed.file) // a repeat is harmless
			continue
		}
		e.Log.Debug("an errand waits", "project", owed.Project, "error", err)
		if !wasRefused(err) {
			return
		}
		// Another caller may see the project, or it may be undeleted.
		owed.NotBefore = time.Now().Add(refusalPause)
		_ = owed.save() // or it is tried again sooner
	}
}

func (e *Executor) run(ctx context.Context, owed errand) error {
	// A token's id means nothing in another project, but a report or a request would.
	if owed.ProjectUID != "" && owed.Revoke == "" {
		project, err := e.Server.Project(ctx, owed.Project)
		if err != nil {
			return err
		}
		if project.UID != owed.ProjectUID {
			return executor.ProjectReplaced(owed.Sandbox, owed.Project)
		}
	}
	if owed.Report != nil {
		_, err := e.Server.ReportSandbox(ctx, owed.Project, *owed.Report, owed.Key)
		return err
	}
	if owed.Unmint != nil {
		// The idempotency key brings back the first answer.
		token, err := e.Server.CreateToken(ctx, owed.Project, *owed.Unmint)
		if errors.Is(err, gitshelf.ErrConflict) {
			return nil // the demand is closed, and its tokens with it
		}
		if err != nil {
			return err
		}
		owed.Revoke = token.ID
	}
	return e.Server.RevokeToken(ctx, owed.Project, owed.Revoke)
}

func isAny(err error, codes ...gitshelf.Code) bool {
	return slices.ContainsFunc(codes, func(code gitshelf.Code) bool { return errors.Is(err, code) })
}

// wasRefused reports that the server answered, and did nothing.
func wasRefused(err error) bool {
	return isAny(err, gitshelf.ErrInvalid, gitshelf.ErrRefused, gitshelf.ErrConflict, gitshelf.ErrNotFound, gitshelf.ErrForbidden)
}
