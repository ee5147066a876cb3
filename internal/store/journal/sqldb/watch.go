package sqldb

import (
	"context"
	"fmt"
	"time"
)

// bulkPatience is for statements whose work grows with the data.
const bulkPatience = 30 * time.Minute

type patientKey struct{}

// patient lets the statements under ctx take as long as bulk work does.
func patient(ctx context.Context) context.Context { return context.WithValue(ctx, patientKey{}, true) }

// watch ends a session when the database has kept it waiting too long at a
// stretch, or at the caller's deadline. A nil watch never does.
type watch struct {
	// working ends only then, and waiting also when the caller cancels.
	working, waiting context.Context
	patience         time.Duration
	timer            *time.Timer
	running          bool
	end              func()
}

// newWatch is running, so the wait for a connection counts toward the first statement's.
func newWatch(ctx context.Context, patience time.Duration) *watch {
	if ctx.Value(patientKey{}) != nil {
		patience = bulkPatience
	}
	working, endDeadline := context.WithoutCancel(ctx), func() {}
	if deadline, ok := ctx.Deadline(); ok {
		working, endDeadline = context.WithDeadline(working, deadline)
	}
	working, endWork := context.WithCancelCause(working)
	waiting, endWait := context.WithCancel(ctx)
	timer := time.AfterFunc(patience, func() {
		endWork(fmt.Errorf("no answer for %v", patience))
		endWait()
	})
	return &watch{working: working, waiting: waiting, patience: patience, timer: timer, running: true, end: func() {
		timer.Stop()
		endWait()
		endWork(nil)
		endDeadline()
	}}
}

func (w *watch) start() {
	if w != nil && !w.running {
		w.running = true
		w.timer.Reset(w.patience)
	}
}

func (w *watch) stop() {
	if w != nil {
		w.running = false
		w.timer.Stop()
	}
}
