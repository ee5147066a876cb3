package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
)

// harness is as much of a testing.TB as the testbed uses, outside a test.
type harness struct {
	testing.TB
	name     string
	failed   atomic.Bool
	cleanups []func()
}

// runAlone runs work and its cleanups, and reports whether nothing failed.
func runAlone(name string, work func(testing.TB)) bool {
	h := &harness{name: name}
	awaitExit(func() { work(h) })
	for _, cleanup := range slices.Backward(h.cleanups) {
		awaitExit(cleanup)
	}
	return !h.Failed()
}

// awaitExit lets work end with runtime.Goexit.
func awaitExit(work func()) {
	done := make(chan struct{})
	go func() { defer close(done); work() }()
	<-done
}

func (h *harness) Helper()                  {}
func (h *harness) Name() string             { return h.name }
func (h *harness) Context() context.Context { return context.Background() }
func (h *harness) Cleanup(cleanup func())   { h.cleanups = append(h.cleanups, cleanup) }
func (h *harness) Failed() bool             { return h.failed.Load() }

func (h *harness) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", h.name, fmt.Sprintf(format, args...))
}

func (h *harness) Errorf(format string, args ...any) { h.failed.Store(true); h.Logf(format, args...) }
func (h *harness) Fatalf(format string, args ...any) { h.Errorf(format, args...); runtime.Goexit() }
func (h *harness) Error(args ...any)                 { h.Errorf("%s", fmt.Sprint(args...)) }
func (h *harness) Fatal(args ...any)                 { h.Fatalf("%s", fmt.Sprint(args...)) }
func (h *harness) Skip(args ...any)                  { h.Logf("left out: %s", fmt.Sprint(args...)); runtime.Goexit() }

func (h *harness) TempDir() string {
	dir, err := os.MkdirTemp("", "gitshelf-bench")
	check(h, err)
	h.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
