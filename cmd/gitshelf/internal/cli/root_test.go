package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestCommand_everyCommandExplainsItself(t *testing.T) {
	for _, cmd := range descendants(Command()) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s lacks a summary or an example of itself", cmd.CommandPath())
		}
	}
}

func TestCommand_theManualNamesEveryFlag(t *testing.T) {
	var manual strings.Builder
	for _, page := range expect.Must(filepath.Glob("../../../../docs/*.md")) {
		manual.Write(expect.Must(os.ReadFile(page)))
	}
	named := regexp.MustCompile(`--[a-z0-9-]+`).FindAllString(manual.String(), -1)
	for _, cmd := range descendants(Command()) {
		if cmd.Hidden || strings.HasPrefix(cmd.CommandPath(), "gitshelf completion") {
			continue
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && !slices.Contains(named, "--"+flag.Name) {
				t.Errorf("no page names --%s of %s", flag.Name, cmd.CommandPath())
			}
		})
	}
}

func descendants(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, descendants(child)...)
	}
	return all
}
