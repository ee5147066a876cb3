package host

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// idleRuntime starts nothing, and says of every box what the test has set.
type idleRuntime struct {
	Runtime
	running bool
	unknown error
}

func (idleRuntime) View(box Box) Mounts                          { return box.Mounts }
func (idleRuntime) SharesLoopback() bool                         { return true }
func (r idleRuntime) Running(context.Context, Box) (bool, error) { return r.running, r.unknown }
func (idleRuntime) Logs(context.Context, Box, io.Writer) error   { return nil }
func (idleRuntime) Remove(context.Context, Box) error            { return nil }
func (idleRuntime) Reclaim(context.Context, Box) error           { return nil }

// withSandbox returns an executor whose clock stands at noon, and the folder of a sandbox with that record.
func withSandbox(t *testing.T, runtime idleRuntime, r record) (*Executor, folder) {
	e := expect.Must(newExecutor(Config{Dir: t.TempDir(), Runtimes: map[string]Runtime{"": runtime}, Log: slog.New(slog.DiscardHandler)}))
	e.now = func() time.Time { return noon }
	f := expect.Must(e.folder("box"))
	r.Version, r.UID, r.Start, r.Plan = recordVersion, "uid", "start", plan.Plan{Name: "box", Project: "acme/app", Demand: "work"}
	expect.NoError(t, os.MkdirAll(f.path(boxDir, runDir), 0o700))
	expect.NoError(t, f.write(r))
	return e, f
}

// outbox describes the entries that are due.
func (e *Executor) outbox() (calls []string) {
	for _, entry := range e.dueEntries() {
		switch {
		case entry.Report != nil:
			calls = append(calls, "report "+string(entry.Report.State))
		case entry.RevokeByRequest != nil:
			calls = append(calls, "revoke by key "+entry.RevokeByRequest.IdempotencyKey)
		default:
			calls = append(calls, "revoke "+entry.Revoke)
		}
	}
	return calls
}

func TestReconcile(t *testing.T) {
	const starting, ready, suspended = gitshelf.SandboxStarting, gitshelf.SandboxReady, gitshelf.SandboxSuspended
	token := grant{ID: "t1"}
	for name, c := range map[string]struct {
		found    record
		runtime  idleRuntime
		want     gitshelf.SandboxState
		keepsBox bool
		outbox   []string
	}{
		"running": {record{State: ready, Grant: token}, idleRuntime{running: true}, ready, true, nil},
		"its runtime does not answer": {
			record{State: ready, Grant: token}, idleRuntime{unknown: errors.New("no daemon")}, ready, true, nil,
		},
		"its processes are gone": {
			record{State: ready, Grant: token, HoldsWork: true}, idleRuntime{}, gitshelf.SandboxLost, true, []string{"revoke t1", "report lost"},
		},
		"a create died while it asked for a token": {
			record{State: starting, Fallback: gitshelf.SandboxFailed, Grant: grant{Key: "k"}}, idleRuntime{},
			gitshelf.SandboxFailed, false, []string{"revoke by key k", "report failed"},
		},
		"a resume died after it restored work": {
			record{State: starting, Fallback: suspended, Grant: token, HoldsWork: true}, idleRuntime{}, suspended, true, []string{"revoke t1", "report failed"},
		},
		"a suspend died before it decided": {record{State: ready, Closing: true, Grant: token}, idleRuntime{running: true}, ready, true, nil},
		"a suspend died after it decided": {
			record{State: ready, Grant: token, Ending: &ending{State: suspended, Event: suspended, Discard: true}}, idleRuntime{running: true},
			suspended, false, []string{"revoke t1", "report suspended"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			e, f := withSandbox(t, c.runtime, c.found)
			// The outbox is ordered by time.
			now := noon
			e.now = func() time.Time { now = now.Add(time.Second); return now }
			for range 2 {
				r := expect.Must(e.reconcile(t.Context(), f))
				expect.Equal(t, "the state", r.State, c.want)
				expect.Equal(t, "unfinished", r.unfinished(), false)
			}
			_, err := os.Stat(f.path(boxDir))
			expect.Equal(t, "the box is kept", err == nil, c.keepsBox)
			expect.Equal(t, "the outbox", e.outbox(), c.outbox)
		})
	}
}

func TestStoreToken_renewsAfterAThirdOfItsRealLife(t *testing.T) {
	for name, c := range map[string]struct{ asked, granted, renewIn time.Duration }{
		"as asked":                 {3 * time.Hour, 3 * time.Hour, time.Hour},
		"shortened by the server":  {3 * time.Hour, 30 * time.Minute, 10 * time.Minute},
		"the server's clock leads": {3 * time.Hour, 9 * time.Hour, time.Hour},
		"the server's clock lags":  {3 * time.Hour, -time.Hour, time.Second / 3},
	} {
		e, f := withSandbox(t, idleRuntime{}, record{})
		var r record
		var token gitshelf.IssuedToken
		r.Plan.Token.TTL, token.ExpiresAt = c.asked, noon.Add(c.granted)
		expect.NoError(t, e.storeToken(f, &r, token))
		expect.Equal(t, name, r.Grant.RenewAt.Sub(noon), c.renewIn)
	}
}

func TestDueEntries_leaveOutARefusedOneForAWhile(t *testing.T) {
	e, f := withSandbox(t, idleRuntime{}, record{})
	expect.NoError(t, e.enqueue(expect.Must(f.read()), outboxEntry{Revoke: "t1", NotBefore: noon.Add(refusalPause)}))
	expect.Equal(t, "queued at first", e.hasQueued("uid"), false)
	e.now = func() time.Time { return noon.Add(refusalPause + time.Second) }
	expect.Equal(t, "queued after the pause", e.hasQueued("uid"), true)
	expect.Equal(t, "queued for another sandbox", e.hasQueued("other"), false)
}

func TestCheckFree(t *testing.T) {
	for state, free := range map[gitshelf.SandboxState]bool{
		gitshelf.SandboxFailed: true, gitshelf.SandboxDeleted: true,
		gitshelf.SandboxStarting: false, gitshelf.SandboxReady: false, gitshelf.SandboxSuspended: false, gitshelf.SandboxLost: false,
	} {
		expect.Equal(t, "the name of one that is "+string(state), checkFree(record{State: state}, nil) == nil, free)
	}
}
