package git

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func TestCheckVersion(t *testing.T) {
	for version, fine := range map[string]bool{
		"git version 2.39.5\n": true, "git version 2.50.1 (Apple Git-155)": true, "git version 3.0.0": true,
		"git version 2.38.9": false, "git version 1.99.0": false, "hello": false,
	} {
		if err := checkVersion(version); (err == nil) != fine {
			t.Errorf("%q gave %v", version, err)
		}
	}
}

func newRunner(t *testing.T, options Options) *Runner {
	t.Helper()
	r, err := NewRunner(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestRun_keepsTheServersEnvironmentFromGit(t *testing.T) {
	t.Setenv("GITSHELF_MASTER_KEY", "planted")
	output, err := newRunner(t, Options{}).Output(t.Context(), Command{Args: []string{"-c", "alias.env=!env", "env"}})
	if err != nil || strings.Contains(string(output), "planted") || !strings.Contains(string(output), "GIT_NO_REPLACE_OBJECTS=1") {
		t.Errorf("got %v and:\n%s", err, output)
	}
}

func TestRun_cancelEndsGitsChildrenToo(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	r, ended := newRunner(t, Options{Processes: 1}), make(chan error)
	go func() {
		ended <- r.Run(ctx, Command{Args: []string{"-c", "alias.nap=!sleep 300 & echo; wait", "nap"}, Stdout: writer})
	}()
	if _, err := reader.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	if err := r.Run(t.Context(), Command{Args: []string{"version"}}); !errors.Is(err, ErrBusy) {
		t.Errorf("with no room to wait: %v", err)
	}
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
	// The pipe ends only when the sleep that inherited it has.
	_, _ = writer.Close(), reader.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(reader); err != nil || r.Running() != 0 {
		t.Errorf("got %v, with %d running", err, r.Running())
	}
}
