package git

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func shellAlias(script string) Command {
	return Command{Args: []string{"x"}, Config: []Setting{{"alias.x", "!" + script}}}
}

func TestProcess_hasItsOwnUmaskAndEnvironment(t *testing.T) {
	t.Setenv("LEAKED", "yes")
	process := shellAlias(`umask; echo "$LEAKED"; exit 3`)
	process.Umask = 0o002
	if got, err := process.Text(t.Context()); got != "0002\n" || !Exited(err, 3) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestProcess_getsSIGTERMFirst(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	process := shellAlias(`trap ': > termed; exit' TERM; echo ready; while :; do sleep 0.1; done`)
	output, input := io.Pipe()
	process.Dir, process.Stdout = t.TempDir(), input
	go func() {
		_, _ = output.Read(make([]byte, 64))
		cancel()
	}()
	if err := process.Run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Join(process.Dir, "termed")); err != nil {
		t.Error(err)
	}
}

func TestProcess_endsWhenItsParentIsKilled(t *testing.T) {
	if litter := os.Getenv("PROCESS_TEST_LITTER"); litter != "" {
		process := shellAlias(`trap '' TERM; echo ready; exec sleep 600`)
		process.Stdout, process.Litter = os.Stdout, litter
		t.Fatal(process.Run(t.Context()))
	}
	t.Parallel()
	litter := t.TempDir()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "PROCESS_TEST_LITTER="+litter)
	output, err := parent.StdoutPipe()
	if err = errors.Join(err, parent.Start()); err != nil {
		t.Fatal(err)
	}
	_, err = output.Read(make([]byte, 64))
	if err = errors.Join(err, parent.Process.Kill()); err != nil {
		t.Error(err)
	}
	_, _ = io.Copy(io.Discard, output) // ends once no process holds the pipe
	_ = parent.Wait()
	if _, err := os.Stat(litter); err == nil {
		t.Error("the folder stayed")
	}
}
