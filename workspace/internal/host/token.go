package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
)

const (
	// A token is renewed after a third of its life, which leaves the rest for retries.
	renewalShare = 3
	retryShare   = 10
	maxRetry     = 15 * time.Second
	renewTimeout = 30 * time.Second
)

// grant is the sandbox's token, without its secret.
type grant struct {
	// Key is the request's idempotency key, and is written before it is sent.
	Key     string    `json:"key,omitempty"`
	ID      string    `json:"id,omitempty"`
	RenewAt time.Time `json:"renewAt,omitzero"`
	// Trouble is why the last renewal failed.
	Trouble string `json:"trouble,omitempty"`
	// Withdrawn is set once it is known to be revoked, or its demand closed.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

func (r record) tokenRequest() gitshelf.TokenRequest {
	p := r.Plan
	return gitshelf.TokenRequest{
		Demand: p.Demand, Person: p.Person, Access: p.Token.Access, Paths: p.Token.Paths, TTL: p.Token.TTL, IdempotencyKey: r.Grant.Key,
	}
}

func (r record) tokenTTL() time.Duration {
	if r.Plan.Token.TTL == 0 {
		return gitshelf.DefaultTokenTTL
	}
	return r.Plan.Token.TTL
}

func (e *Executor) checkServer(r record) error {
	if r.Plan.Project == "" || e.reaches(r.Server) {
		return nil
	}
	return refusal.New(gitshelf.ErrUnavailable, "sandbox %s belongs to the server at %s, which this command does not reach", r.Plan.Name, r.Server).
		Fix("start that server if it is down, and pass --url %s with a token for it", shell.Quote(r.Server))
}

// checkProject returns the uid of the sandbox's project, and refuses one that has
// only taken its name: a token for that would put one project's work into another.
func (e *Executor) checkProject(ctx context.Context, r record) (string, error) {
	if err := e.checkServer(r); err != nil {
		return "", err
	}
	project, err := e.Server.Project(ctx, r.Plan.Project)
	if err != nil {
		return "", err
	}
	if project.UID == r.ProjectUID || r.ProjectUID == "" && project.CreatedAt.Before(r.CreatedAt) {
		return project.UID, nil
	}
	return "", executor.ProjectReplaced(r.Plan.Name, r.Plan.Project)
}

// mint gives the sandbox a new token, in place of any that it has.
func (e *Executor) mint(ctx context.Context, f folder) error {
	r, err := f.read()
	if err != nil || r.Plan.Project == "" {
		return err
	}
	uid, err := e.checkProject(ctx, r)
	if err != nil {
		return err
	}
	if err := e.revoke(f); err != nil {
		return err
	}
	if r, err = f.update(func(r *record) { r.Grant, r.ProjectUID = grant{Key: rand.Text()}, uid }); err != nil {
		return err
	}
	token, err := e.Server.CreateToken(ctx, r.Plan.Project, r.tokenRequest())
	if wasRefused(err) {
		_, _ = f.update(func(r *record) { r.Grant = grant{} }) // at worst an outbox entry finds nothing to undo
	}
	if err != nil {
		return err
	}
	_, err = f.change(func(r *record) error { return e.storeToken(f, r, token) })
	return err
}

// storeToken replaces the token file in one step. The state folder keeps others from
// it, and the sandbox may run as anyone.
func (e *Executor) storeToken(f folder, r *record, token gitshelf.IssuedToken) error {
	// The server shortens a token to the life of its maker's own.
	life := min(r.tokenTTL(), max(token.ExpiresAt.Sub(e.now()), time.Second))
	r.Grant = grant{ID: token.ID, RenewAt: e.now().Add(life / renewalShare)}
	return durable.WriteFile(f.path(boxDir, runDir, tokenFile), []byte(token.Token+"\n"), 0o644)
}

var errSuperseded = errors.New("the sandbox has another token by now")

// renew records its own failure, for Get to show.
func (e *Executor) renew(ctx context.Context, f folder, seen record) {
	if seen.Grant.ID == "" || seen.Grant.Withdrawn || !e.reaches(seen.Server) {
		return
	}
	asking, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	token, failure := e.Server.RenewToken(asking, seen.Plan.Project, seen.Grant.ID, seen.Plan.Token.TTL)
	if ctx.Err() != nil {
		return
	}
	_, err := f.change(func(r *record) error {
		switch {
		case r.Grant.ID != seen.Grant.ID:
			return errSuperseded
		case failure == nil:
			return e.storeToken(f, r, token)
		}
		r.Grant.Trouble, r.Grant.Withdrawn = refusal.MessageOf(failure), errors.Is(failure, gitshelf.ErrConflict)
		r.Grant.RenewAt = e.now().Add(min(r.tokenTTL()/retryShare, maxRetry))
		return nil
	})
	if err != nil && !errors.Is(err, errSuperseded) && !errors.Is(err, gitshelf.ErrNotFound) {
		e.Log.Warn("a renewed token could not be stored", "sandbox", f.name, "error", err)
		_ = timing.Sleep(ctx, min(seen.tokenTTL()/retryShare, maxRetry))
	}
}

// revoke leaves the server's part to the outbox.
func (e *Executor) revoke(f folder) error {
	_, err := f.change(func(r *record) (err error) {
		switch request := r.tokenRequest(); {
		case r.Grant.ID != "":
			err = e.enqueue(*r, outboxEntry{Revoke: r.Grant.ID})
		case r.Grant.Key != "":
			err = e.enqueue(*r, outboxEntry{RevokeByRequest: &request})
		}
		r.Grant = grant{}
		return errors.Join(err, os.RemoveAll(f.path(boxDir, runDir, tokenFile)))
	})
	return err
}

func (r record) tokenWarning() string {
	switch {
	case r.Grant.Withdrawn:
		return fmt.Sprintf("%s; unless its demand is closed, get a new one with: gitshelf workspace resume %s", r.Grant.Trouble, r.Plan.Name)
	case r.Grant.Trouble != "":
		return fmt.Sprintf("its token is not being renewed: %s; if its keeper needs a newer credential, run: gitshelf workspace resume %s", r.Grant.Trouble, r.Plan.Name)
	}
	return ""
}
