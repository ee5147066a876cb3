package cli

import "github.com/spf13/cobra"

func mirrorCommands() []*cobra.Command { return nil }
