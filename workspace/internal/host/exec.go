package host

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// ready returns a sandbox that runs.
func (e *Executor) ready(ctx context.Context, name string) (folder, site, error) {
	f, r, err := e.find(ctx, name)
	if err == nil && (r.State != gitshelf.SandboxReady || r.unfinished()) {
		err = notReady(r)
	}
	if err != nil {
		return f, site{}, err
	}
	s, err := e.site(f, r)
	return f, s, err
}

// Exec takes no lock. A suspend or delete replaces the box before its last look
// for work, so a process that raced with it ends with the old one.
func (e *Executor) Exec(ctx context.Context, name string, process gitshelf.Process) (int, error) {
	_, s, err := e.ready(ctx, name)
	if err != nil {
		return 0, err
	}
	return s.Exec(ctx, s.box, Process{
		Args: process.Args, Env: slices.Concat(process.Env, sandbox.ThreadEnv(process.Agent)), Dir: s.view.Work,
		Stdin: process.Stdin, Stdout: process.Stdout, Stderr: process.Stderr, Terminal: process.Terminal,
	})
}

// Logs covers every start of the sandbox.
func (e *Executor) Logs(ctx context.Context, name string, w io.Writer) error {
	f, r, err := e.find(ctx, name)
	if err != nil {
		return err
	}
	earlier, err := os.Open(f.path(earlierLog))
	if err == nil {
		_, err = io.Copy(w, earlier)
		err = errors.Join(err, earlier.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s, err := e.site(f, r)
	if err != nil || r.State != gitshelf.SandboxReady || r.unfinished() {
		return err
	}
	return s.Logs(ctx, s.box, w)
}
