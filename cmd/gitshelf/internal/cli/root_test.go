package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestCommand_everyCommandExplainsItself(t *testing.T) {
	for _, cmd := range descendants(Command()) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s lacks a summary or an example of itself", cmd.CommandPath())
		}
	}
}

func descendants(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, descendants(child)...)
	}
	return all
}
