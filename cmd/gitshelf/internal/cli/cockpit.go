package cli

import "github.com/spf13/cobra"

func cockpitCommands() []*cobra.Command { return nil }
