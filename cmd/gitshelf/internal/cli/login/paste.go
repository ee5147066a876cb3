package login

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// maxPasteBytes is far above any token, and stops a wrong file from being read whole.
const maxPasteBytes = 64 << 10

// IsTerminal reports whether a person can type into stdin.
func IsTerminal(stdin *os.File) bool { return term.IsTerminal(int(stdin.Fd())) }

// ReadPasted reads one token. On a terminal it prompts, and echoes nothing.
func ReadPasted(ctx context.Context, stdin *os.File, prompts io.Writer) (string, error) {
	read := func() (string, error) {
		content, err := io.ReadAll(io.LimitReader(stdin, maxPasteBytes))
		return string(content), err
	}
	if IsTerminal(stdin) {
		state, err := term.MakeRaw(int(stdin.Fd()))
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(int(stdin.Fd()), state) }()
		fmt.Fprint(prompts, "Paste your token (it will not be shown): ")
		defer fmt.Fprint(prompts, "\r\n")
		read = func() (string, error) { return readTyped(stdin) }
	}
	pasted, err := untilDone(ctx, read)
	if err != nil {
		return "", err
	}
	token, err := credential.CleanToken(pasted)
	if err != nil {
		return "", refusal.Invalid("standard input %v", err).
			Fix("paste a personal token, or redirect its file: gitshelf login URL --with-token < FILE")
	}
	return token, nil
}

// readTyped reads one line from a terminal in raw mode. The line editors of the
// kernel and of package term would cut a long JWT short.
func readTyped(stdin io.Reader) (string, error) {
	const interrupt, endOfFile, eraseLine, backspace = 0x03, 0x04, 0x15, 0x7f
	var line []byte
	for keys := bufio.NewReader(stdin); ; {
		switch key, err := keys.ReadByte(); {
		case err != nil:
			return "", err
		case key == interrupt:
			return "", context.Canceled
		case key == '\r' || key == '\n' || key == endOfFile:
			return string(line), nil
		case key == eraseLine:
			line = nil
		case key == backspace || key == '\b':
			line = line[:max(len(line)-1, 0)]
		default:
			line = append(line, key)
		}
	}
}

// untilDone gives up on a read that ctx cannot interrupt.
func untilDone(ctx context.Context, read func() (string, error)) (string, error) {
	type result struct {
		text string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		text, err := read()
		done <- result{text, err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
