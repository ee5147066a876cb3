package cli

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

//go:generate env GITSHELF_UPDATE_DOCS=1 go test -count=1 -run TestReference .

const referenceHead = `# Commands and flags

This page is generated from the program. Each command has examples under ` + "`--help`" + `, and
[The command line](cli.md) says how they fit together.
`

func TestReference(t *testing.T) {
	// One default follows the number of cores.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	root := Command()
	var page strings.Builder
	page.WriteString(referenceHead)
	client, _, err := root.Find([]string{"whoami"})
	expect.NoError(t, err)
	page.WriteString("\n## Common flags\n\nEvery command that talks to a server has these.\n")
	common := pflag.NewFlagSet("common", pflag.ContinueOnError)
	common.AddFlagSet(root.PersistentFlags())
	common.AddFlagSet(client.PersistentFlags())
	writeFlags(&page, common, func(*pflag.Flag) bool { return false })

	for _, cmd := range descendants(root) {
		if cmd.Hidden || cmd.HasSubCommands() && !cmd.HasAvailableLocalFlags() || cmd == root ||
			strings.HasPrefix(cmd.CommandPath(), "gitshelf completion") {
			continue
		}
		var flags strings.Builder
		writeFlags(&flags, cmd.LocalFlags(), func(flag *pflag.Flag) bool {
			shared := common.Lookup(flag.Name)
			return shared != nil && shared.Usage == flag.Usage
		})
		if !cmd.HasSubCommands() || flags.Len() > 0 {
			usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
			fmt.Fprintf(&page, "\n## %s\n\n`%s`: %s.\n%s", strings.TrimPrefix(cmd.CommandPath(), "gitshelf "), usage, cmd.Short, &flags)
		}
	}
	expect.Generated(t, "../../../../docs/commands.md", page.String())
}

func writeFlags(to *strings.Builder, flags *pflag.FlagSet, skip func(*pflag.Flag) bool) {
	head := "\n| Flag | Default | Meaning |\n|---|---|---|\n"
	cell := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || skip(flag) {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		fallback := ""
		if !slices.Contains([]string{"", "0", "0s", "0B", "false", "[]"}, flag.DefValue) {
			fallback = "`" + flag.DefValue + "`"
		}
		name := strings.TrimSpace("--" + flag.Name + " " + strings.NewReplacer("|", `\|`, "S3://", "s3://").Replace(strings.ToUpper(value)))
		fmt.Fprintf(to, "%s| `%s` | %s | %s |\n", head, name, fallback, cell(usage))
		head = ""
	})
}
