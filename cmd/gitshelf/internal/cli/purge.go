package cli

import "github.com/spf13/cobra"

func purgeCommands() []*cobra.Command { return nil }
