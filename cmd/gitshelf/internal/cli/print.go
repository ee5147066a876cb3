package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const jsonFlag = "json"

// printer is the one way from a command to the terminal, and lets no control
// character through.
type printer struct {
	stdout, stderr io.Writer
	json           bool
}

// row is one line of a table.
type row []string

func newPrinter(cmd *cobra.Command) printer {
	asJSON, _ := cmd.Flags().GetBool(jsonFlag)
	return printer{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), json: asJSON}
}

func (p printer) notice(format string, args ...any) {
	fmt.Fprintln(p.stderr, text.Line(fmt.Sprintf(format, args...)))
}

// result prints value as one line under --json, and otherwise rows in columns.
func (p printer) result(value any, rows ...row) error {
	if p.json {
		return p.printJSON(value)
	}
	columns := tabwriter.NewWriter(p.stdout, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		fmt.Fprintln(columns, strings.Join(each(cells, func(cell string) string { return cmp.Or(text.Line(cell), "-") }), "\t"))
	}
	return columns.Flush()
}

// fail prints the error that ends a command. Under --json that is one line, the last on stderr.
func (p printer) fail(err error) {
	described, message := refusal.Describe(err), err.Error()
	if errors.Is(err, context.Canceled) {
		described.Detail, message = "interrupted", "interrupted"
	}
	if !p.json {
		fmt.Fprintln(p.stderr, "gitshelf:", text.Block(text.WithoutCredentials(message)))
		return
	}
	described.Detail, described.Fix = text.WithoutCredentials(described.Detail), text.WithoutCredentials(described.Fix)
	_ = writeJSON(p.stderr, described) // there is nowhere else to say so
}

func (p printer) printJSON(value any) error { return writeJSON(p.stdout, value) }

func writeJSON(to io.Writer, value any) error {
	var document strings.Builder
	encoder := json.NewEncoder(&document)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(to, text.JSON(document.String()))
	return err
}

// printList prints a table, or says that there are no things to list.
func printList[T any](p printer, things string, items []T, header row, cells func(T) row) error {
	if len(items) == 0 && !p.json {
		p.notice("No %s.", things)
		return nil
	}
	return p.result(items, append([]row{header}, each(items, cells)...)...)
}

// filled leaves out the rows of a name and a value that have no value.
func filled(rows ...row) []row {
	return slices.DeleteFunc(rows, func(r row) bool { return r[1] == "" })
}

func formatYes(set bool) string {
	if set {
		return "yes"
	}
	return ""
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.RFC3339)
}

func formatPerson(person gitshelf.Person) string {
	if person.Email == "" {
		return person.Name
	}
	return strings.TrimSpace(person.Name + " <" + person.Email + ">")
}

// formatPaths names the first few; --json has them all.
func formatPaths(paths []string) string {
	const shown = 3
	if len(paths) <= shown {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(paths[:shown], ", "), len(paths)-shown)
}

func formatCount(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
