package cli

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/creack/pty"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestProgress_barsGoOnlyToATerminal(t *testing.T) {
	const said = "Fetching acme/app\n" +
		"remote: Enumerating objects: 12, done.        \n" +
		"remote: Counting objects:  50% (6/12)        \rremote: Counting objects: 100% (12/12), done.        \n" +
		"Receiving objects:  91% (11/12)\rReceiving objects: 100% (12/12), 1.2 KiB | 1.2 MiB/s, done.\n" +
		"remote: Total 12 (delta 0), reused 0 (delta 0), pack-reused 0        \n" +
		"Uploading LFS objects: 100% (1/1), 4 B | 0 B/s, done.\n" +
		"Warning: a banner of ssh's\x1b\r\n" +
		"remote: error: 403 for this branch\n"
	var log strings.Builder
	expect.Value(io.Copy(printer{stderr: &log}.progress(), iotest.OneByteReader(strings.NewReader(said))))(t)
	expect.Equal(t, "a log", log.String(), "Fetching acme/app\nWarning: a banner of ssh's\\x1b\nremote: error: 403 for this branch\n")

	screen, terminal, err := pty.Open()
	expect.NoError(t, err)
	defer func() { _ = screen.Close() }()
	expect.Value(io.WriteString(printer{stderr: terminal}.progress(), said))(t)
	expect.NoError(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // a closed terminal ends in an error
	expect.Contains(t, string(shown), "Receiving objects:  91% (11/12)\rReceiving")
}
