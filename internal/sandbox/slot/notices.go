package slot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/quote"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

// This file has what a push prints beside git's own lines.

func (p *pushing) notices() io.Writer {
	if p.quiet {
		return io.Discard
	}
	return p.stderr
}

func (p *pushing) note(format string, args ...any) {
	fmt.Fprintf(p.notices(), "note: "+format+"\n", args...)
}

func (p *pushing) warn(err error) {
	if err != nil {
		fmt.Fprintln(p.stderr, "warning: the push is done, but the slot could not keep track of it:", oneLine(err.Error()))
	}
}

// explain prints a refusal, which may quote the forge.
func (p *pushing) explain(err error) { fmt.Fprintln(p.stderr, "error:", quote.Printable(err.Error())) }

// forTheAgent sees that a refusal ends in commands for the sandbox. One that does not
// is about a credential, a setting or the forge, and its own commands are for a person.
func (p *pushing) forTheAgent(err error, source export.Source) error {
	message, fix := refusal.Split(err.Error())
	if strings.Contains(fix, "\n  "+source.Git()+" ") {
		return err
	}
	code := gitshelf.ErrUnavailable
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok {
		code = refused.Code
	}
	fix = cmp.Or(strings.ReplaceAll(fix, "\n  ", " "), "try again")
	if p.spec.Shelf == nil {
		fix += "\nyour commits are kept. If that cannot be done from here, say so to whoever gave you the task; once it is done, push again:"
	} else {
		reason, _, _ := strings.Cut(message, "\n")
		fix += "\nyour commits are kept. If that cannot be done from here, ask a person, and push again once it is done:\n  " +
			noteCommand(fmt.Sprintf("git push in slot %s fails: %.300s", p.slot, reason))
	}
	return refusal.New(code, "%s", message).Fix("%s\n  %s", fix, source.PushCommand(p.spec.Branch))
}

func noteCommand(message string) string { return shell.Command("gitshelf-sandbox", "note", message) }

// remoteLines passes on the forge's own lines, such as the link to a pull request,
// from what the publisher's git prints. With all, it passes on the progress too.
type remoteLines struct {
	to      io.Writer
	all     bool
	pending []byte
}

func (r *remoteLines) Write(p []byte) (int, error) {
	r.pending = append(r.pending, p...)
	for {
		end := bytes.IndexAny(r.pending, "\r\n")
		if end < 0 {
			return len(p), nil
		}
		line, ending := string(r.pending[:end]), r.pending[end]
		r.pending = r.pending[end+1:]
		// The agent's git says for itself that the push failed.
		isVerdict := strings.HasPrefix(line, "error: failed to push")
		if r.all && !isVerdict || ending == '\n' && strings.HasPrefix(line, "remote:") {
			fmt.Fprintf(r.to, "%s%c", quote.Printable(line), ending)
		}
	}
}
