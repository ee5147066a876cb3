package serve

import "github.com/spf13/cobra"

func RestoreCommand() *cobra.Command {
	return &cobra.Command{Use: "restore", Short: "Fill an empty server from a backup", Example: "  gitshelf restore backup.tar"}
}
