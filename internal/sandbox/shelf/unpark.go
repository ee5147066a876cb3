package shelf

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// UnparkUsage is the command line of Unpark.
const UnparkUsage = "unpark [--keep] [REF]"

const unparkHelp = `List the work that sandboxes left unpushed, or bring one REF of it back into this
checkout as it was, and remove it from the server.

  --keep  leave it on the server too`

// Unpark is the command that lists parked work, or brings it back.
func Unpark(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("unpark", flag.ContinueOnError)
	keep := flags.Bool("keep", false, "")
	if helped, err := parse(flags, args, UnparkUsage, unparkHelp, stdout); helped || err != nil {
		return err
	}
	if flags.NArg() > 1 {
		return misused("unpark takes one ref, after its flags", UnparkUsage)
	}
	c, err := find(ctx, stderr)
	if err != nil {
		return err
	}
	parked, err := c.listRemote(ctx, wire.ParkedRefs+"*")
	if err != nil {
		return err
	}
	if flags.NArg() == 0 {
		c.printParked(parked, stdout)
		return nil
	}
	wanted := wire.ParkedRefs + strings.TrimPrefix(flags.Arg(0), wire.ParkedRefs)
	at := slices.IndexFunc(parked, func(ref gitshelf.Ref) bool { return ref.Name == wanted })
	if at < 0 {
		return refusal.New(gitshelf.ErrNotFound, "nothing is parked at %q", wanted).
			Fix("see what is with:\n  gitshelf-sandbox unpark")
	}
	err = c.withLock(ctx, func() error {
		// The checkout had this work once, and may have dropped it since.
		if held, whole := c.heldWork(); held == parked[at] && whole {
			if err := c.restore(ctx, held, true); err != nil {
				return err
			}
		}
		return c.unpark(ctx, parked[at], *keep)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "Restored %s in %s.\n", wanted, c.dir)
	return nil
}

func (c *checkout) printParked(parked []gitshelf.Ref, stdout io.Writer) {
	if len(parked) == 0 {
		c.notice("No work is parked.")
	}
	for _, ref := range parked {
		fmt.Fprintln(stdout, ref.Name)
	}
}

// unpark can be repeated after a crash at any point, since the server keeps the
// work until the checkout has all of it.
func (c *checkout) unpark(ctx context.Context, ref gitshelf.Ref, keep bool) error {
	if held, whole := c.heldWork(); held != ref || !whole {
		if err := c.restore(ctx, ref, held == ref); err != nil {
			return err
		}
	}
	if !keep {
		err := c.release(ctx, ref)
		if err == nil || ctx.Err() != nil {
			return err
		}
		c.notice("The work is here, and %s also stays on the server: %s", ref.Name, reasonOf(err))
		return nil
	}
	return os.RemoveAll(c.heldFile())
}
