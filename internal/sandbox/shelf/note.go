package shelf

import (
	"context"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// NoteUsage is the command line of Note.
const NoteUsage = "note MESSAGE"

const noteHelp = `Ask a person to look at something. The message, of up to 4096 bytes, becomes an
attention item of the project.`

// Note is the command that raises an attention item.
func Note(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	// A message may start with a dash, as a list does.
	if len(args) == 1 && strings.ContainsAny(args[0], " \n") {
		args = []string{"--", args[0]}
	}
	flags := flag.NewFlagSet("note", flag.ContinueOnError)
	if helped, err := parse(flags, args, NoteUsage, noteHelp, stdout); helped || err != nil {
		return err
	}
	message := strings.Join(flags.Args(), " ")
	if strings.TrimSpace(message) == "" {
		return misused("the note is empty", NoteUsage)
	}
	c, err := find(ctx, stderr)
	if err != nil {
		return err
	}
	blob, err := c.Store(ctx, message)
	if err != nil {
		return err
	}
	// Hooks expect commits.
	said, err := c.push(ctx, blob+":"+wire.NoteRef, "--no-verify")
	fmt.Fprint(stdout, said)
	return err
}
