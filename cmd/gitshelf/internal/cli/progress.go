package cli

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
)

// progress returns where the account of a long operation goes, git's own bars among it.
func (p printer) progress() io.Writer {
	if text.IsTerminal(p.stderr) {
		return terminalProgress{p.stderr}
	}
	return &loggedProgress{to: p.stderr}
}

// terminalProgress lets a remote's words redraw a line, and do no more than that.
type terminalProgress struct{ to io.Writer }

func (w terminalProgress) Write(data []byte) (int, error) {
	lines := each(strings.Split(string(data), "\r"), text.Block)
	fmt.Fprint(w.to, strings.Join(lines, "\r"))
	return len(data), nil
}

// progressBar matches the meters of git and git-lfs, and the sums that end them.
var progressBar = regexp.MustCompile(`^(remote: )?([A-Z][A-Za-z ]+: +\d+(% \(|, | *$)|Total \d+ \(delta|Delta compression )`)

// loggedProgress passes on whole lines, and no bars.
type loggedProgress struct {
	to      io.Writer
	pending []byte
}

func (w *loggedProgress) Write(data []byte) (int, error) {
	w.pending = append(w.pending, data...)
	end := bytes.LastIndexAny(w.pending, "\r\n") + 1
	for line := range strings.FieldsFuncSeq(string(w.pending[:end]), func(r rune) bool { return r == '\r' || r == '\n' }) {
		if !progressBar.MatchString(line) {
			fmt.Fprintln(w.to, text.Block(line))
		}
	}
	w.pending = w.pending[end:]
	return len(data), nil
}
