package sandboxes

import (
	"context"
	"errors"
	"io"
	"time"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// readingShare keeps a follower of a long log from reading for more than a tenth of the time,
// as an executor gives the whole log at each read.
const readingShare = 10

// Log is what one sandbox's command has printed, for one caller.
type Log struct {
	desk    *Desk
	call    access.Call
	project journal.Project
	sandbox gitshelf.Sandbox
}

// OpenLog is only for those who may run the sandbox, since a command may print its secrets.
func (d *Desk) OpenLog(ctx context.Context, call access.Call, projectName, name string) (Log, error) {
	project, err := d.open(ctx, call, projectName, auth.RunSandboxes)
	if err != nil {
		return Log{}, err
	}
	sandbox, err := d.find(ctx, call, auth.RunSandboxes, project, name)
	call.Began = time.Time{}
	return Log{desk: d, call: call, project: project, sandbox: sandbox}, err
}

// Copy writes what there is so far, from an offset in bytes, and returns the log's size.
func (l Log) Copy(ctx context.Context, offset int64, to io.Writer) (size int64, err error) {
	rest := &skipper{skip: offset, to: to}
	err = l.desk.Manager.Logs(ctx, l.sandbox.Name, rest)
	return rest.seen, explainTo(l.project, err)
}

// Follow sends what there is from an offset, and then what comes. It returns the sandbox
// once its command has ended or it has stopped.
func (l Log) Follow(ctx context.Context, offset int64, send func(gitshelf.SandboxOutput) error) (gitshelf.Sandbox, error) {
	for wasShort := false; ; {
		// Before the log, so that all that a command printed before its end is read.
		sandbox, err := l.current(ctx)
		if err != nil || sandbox.State == gitshelf.SandboxDeleted {
			return sandbox, err
		}
		began, pieces := time.Now(), &splitter{offset: offset, send: send}
		size, err := l.Copy(ctx, offset, pieces)
		switch {
		case errors.Is(err, gitshelf.ErrNotFound): // The next look finds it deleted.
		case err != nil:
			return sandbox, err
		case sandbox.State != gitshelf.SandboxStarting && (sandbox.State != gitshelf.SandboxReady || sandbox.ExitStatus != nil):
			return sandbox, pieces.flush(len(pieces.pending))
		}
		// A log that stays shorter than what was read of it has been rotated, or is a new pod's.
		isShort := 0 < size && size < offset
		if offset = pieces.offset; isShort && wasShort {
			offset, isShort = 0, false
		}
		wasShort = isShort
		if err := timing.Sleep(ctx, max(pollInterval, readingShare*time.Since(began))); err != nil {
			return sandbox, err
		}
	}
}

// current returns the sandbox as it is now, if the caller may still read its log.
func (l Log) current(ctx context.Context) (gitshelf.Sandbox, error) {
	if err := l.desk.Access.StillPermitted(ctx, l.call, auth.RunSandboxes, l.project); err != nil {
		return gitshelf.Sandbox{}, err
	}
	sandbox, err := l.desk.get(ctx, l.project, l.sandbox.Name)
	if errors.Is(err, gitshelf.ErrNotFound) || err == nil && !sandbox.CreatedAt.Equal(l.sandbox.CreatedAt) {
		sandbox, err = l.sandbox, nil
		sandbox.State = gitshelf.SandboxDeleted
	}
	return present(l.project, sandbox), explainTo(l.project, err)
}

// skipper passes on all but the first bytes.
type skipper struct {
	skip, seen int64
	to         io.Writer
}

func (s *skipper) Write(data []byte) (_ int, err error) {
	skipped := min(max(s.skip-s.seen, 0), int64(len(data)))
	s.seen += int64(len(data))
	if rest := data[skipped:]; len(rest) > 0 {
		_, err = s.to.Write(rest)
	}
	return len(data), err
}

// splitter sends bytes as text, and holds back a character until it is whole.
type splitter struct {
	offset  int64
	pending []byte
	send    func(gitshelf.SandboxOutput) error
}

func (s *splitter) Write(data []byte) (int, error) {
	s.pending = append(s.pending, data...)
	whole := len(s.pending)
	for start := max(whole-utf8.UTFMax+1, 0); start < whole; start++ {
		if !utf8.FullRune(s.pending[start:]) {
			whole = start
		}
	}
	return len(data), s.flush(whole)
}

func (s *splitter) flush(length int) error {
	if length == 0 {
		return nil
	}
	text := string(s.pending[:length])
	s.pending, s.offset = s.pending[length:], s.offset+int64(length)
	return s.send(gitshelf.SandboxOutput{Text: text, Next: s.offset})
}
