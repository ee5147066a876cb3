package forge

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/shell"
)

const (
	hidden        = "***"
	maxLine       = 64 << 10
	maxTranscript = 4 << 10
)

var (
	// A proxy's URL may hold a password, and an LFS link a signature.
	urlPassword = regexp.MustCompile(`(://[^\s/:@]*:)[^\s/]*@`)
	urlQuery    = regexp.MustCompile(`(https?://[^\s?'"]*\?)[^\s'"]+`)
	// chatter is progress, and git-lfs's pointer to a log that is not kept.
	chatter = regexp.MustCompile(`^(remote: )?([A-Za-z ]+: +\d+(% \(|, done|$)|Total \d+ \(delta|Cloning into |Delta compression |Errors logged to |Use .git lfs logs last)`)
)

// redactor passes on whole lines, so that no secret is split between writes.
type redactor struct {
	secrets *strings.Replacer
	heard   func()
	to      io.Writer
	pending []byte
}

func (r Remote) newRedactor(heard func(), to io.Writer) *redactor {
	var pairs []string
	if user, password := r.login(); password != "" {
		basic := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
		pairs = []string{basic, hidden, password, hidden, url.QueryEscape(password), hidden}
	}
	return &redactor{secrets: strings.NewReplacer(pairs...), heard: heard, to: to}
}

func (r *redactor) Write(p []byte) (int, error) {
	r.heard()
	r.pending = append(r.pending, p...)
	end := bytes.LastIndexAny(r.pending, "\r\n") + 1
	if len(r.pending)-end > maxLine { // no message is so long, and a part of one could be half a secret
		r.pending = append(r.pending[:end], hidden...)
	}
	return len(p), r.pass(end)
}

func (r *redactor) flush() error { return r.pass(len(r.pending)) }

func (r *redactor) pass(length int) error {
	if length == 0 {
		return nil
	}
	text := r.secrets.Replace(string(r.pending[:length]))
	r.pending = slices.Delete(r.pending, 0, length)
	text = urlPassword.ReplaceAllString(text, "${1}"+hidden+"@")
	_, err := io.WriteString(r.to, urlQuery.ReplaceAllString(text, "${1}"+hidden))
	return err
}

// transcript keeps the last lines that tell of more than progress.
type transcript struct {
	lines []string
	size  int
}

func (t *transcript) Write(p []byte) (int, error) {
	for line := range strings.FieldsFuncSeq(string(p), func(r rune) bool { return r == '\r' || r == '\n' }) {
		line = strings.TrimSpace(strings.Map(printable, line[:min(len(line), maxTranscript)]))
		if line == "" || chatter.MatchString(line) {
			continue
		}
		t.lines, t.size = append(t.lines, line), t.size+len(line)
		for t.size > maxTranscript && len(t.lines) > 1 {
			t.lines, t.size = t.lines[1:], t.size-len(t.lines[0])
		}
	}
	return len(p), nil
}

func (t *transcript) String() string { return strings.Join(t.lines, "\n") }

// printable keeps a remote from driving the reader's terminal.
func printable(r rune) rune {
	if r < ' ' || r >= 0x7f && r < 0xa0 {
		return ' '
	}
	return r
}

// lenient keeps git going when whoever watched its progress has left.
type lenient struct{ to io.Writer }

// redirectLine is left out, since the redirect is either followed or told as the error.
var redirectLine = regexp.MustCompile(`(?m)^fatal: unable to access .* returned error: 30\d\n`)

func (l lenient) Write(p []byte) (int, error) {
	_, _ = l.to.Write(redirectLine.ReplaceAll(p, nil))
	return len(p), nil
}

var (
	unasked   = regexp.MustCompile(`could not read (Username|Password)|Git credentials for \S+ not found`)
	denied    = regexp.MustCompile(`Authentication failed|Authorization error|too many authentication attempts|returned error: 40[13]|Permission denied \(publickey`)
	foreign   = regexp.MustCompile(`detected dubious ownership in repository at '(.*)'`)
	untrusted = regexp.MustCompile(`(?i)certificate (verification failed|problem|signed by unknown)|SSL certificate`)
)

// explain adds to what git said the fix, where its words tell one.
func (r Remote) explain(ctx context.Context, said string) *Error {
	e := &Error{Message: said}
	_, password := r.login()
	switch {
	case redirected.MatchString(said):
		e.Fix = "redirects are not followed; use the repository's new URL"
		e.Location = r.newLocation(ctx)
		if e.Location != "" {
			e.Fix += ", " + e.Location
		}
	case strings.Contains(said, "Host key verification failed"):
		e.Fix = knownHostsFix
	case unasked.MatchString(said) && password == "":
		e.Denied, e.Fix = true, "check the URL; if the repository is private, give it a credential entry whose token is set"
	case denied.MatchString(said), unasked.MatchString(said):
		e.Denied, e.Fix = true, "check the URL, and that the credential is valid and has access to this repository"
	case foreign.MatchString(said):
		found := foreign.FindStringSubmatch(said)
		e.Message, e.Fix = found[0], "if you trust its owner, run: git config --global --add safe.directory "+shell.Quote(found[1])
	case untrusted.MatchString(said):
		e.Fix = "if the host's certificate is private, point " + caVariable + " at its authority"
	}
	return e
}
