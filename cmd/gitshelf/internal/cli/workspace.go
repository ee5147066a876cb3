package cli

import "github.com/spf13/cobra"

func workspaceCommands() []*cobra.Command { return nil }
