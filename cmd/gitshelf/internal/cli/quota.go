package cli

import "github.com/spf13/cobra"

func quotaCommands() []*cobra.Command { return nil }
