package serve

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/backupfile"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/upkeep/backup"
)

const restoreHelp = `Fill an empty server from a backup, before it starts. The server may be of either
kind, whichever the backup came from.

FROM is a file, s3://BUCKET/KEY, or - for standard input. The flags that say where
the server's data is are those of serve, with the same variables.

It needs the master key that the backup was taken under: in GITSHELF_MASTER_KEY,
or as master.key in the data folder. To change keys on the way, put that one in
GITSHELF_OLD_MASTER_KEY.

No token, session or SSH key from before works afterwards, since any of them may
have been withdrawn after the backup. An interrupted restore can be run again.`

type restoreRun struct {
	*settings
	options gitserver.RestoreOptions
	check   bool
}

// RestoreCommand returns `gitshelf restore`.
func RestoreCommand() *cobra.Command {
	run := &restoreRun{settings: defaultSettings()}
	cmd := &cobra.Command{
		Use: "restore FROM", Short: "Fill an empty server from a backup", Long: restoreHelp,
		Example: `  gitshelf restore gitshelf.tar --data /var/lib/gitshelf
  gitshelf restore s3://my-backups/gitshelf/monday.tar \
    --database postgres://gitshelf@db.example/gitshelf --blobs s3://my-bucket/gitshelf
  gitshelf restore gitshelf.tar --check`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return refusal.Failure("restore takes one backup").
					Fix("run it as gitshelf restore FROM; gitshelf restore --help has examples")
			}
			return nil
		},
	}
	all, shared := run.flags(), pflag.NewFlagSet("restore", pflag.ContinueOnError)
	for _, name := range []string{"data", "database", "blobs", "ca-file"} {
		shared.AddFlag(all.Lookup(name))
	}
	cmd.Flags().AddFlagSet(shared)
	cmd.Flags().BoolVar(&run.options.KeepSSHKeys, "keep-ssh-keys", false, "keep people's SSH keys, if none was removed after the backup")
	cmd.Flags().BoolVar(&run.check, "check", false, "only see that the backup is whole; needs no key and writes nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := run.complete(shared); err != nil {
			return err
		}
		return run.from(cmd, args[0])
	}
	return cmd
}

func (r *restoreRun) from(cmd *cobra.Command, name string) error {
	roots, err := trust.Load(r.server.CAFile)
	if err != nil {
		return err
	}
	stored, err := backupfile.Place{Name: name, RootCAs: roots.Pool(), Stdin: cmd.InOrStdin()}.Open(cmd.Context())
	if err != nil {
		return err
	}
	defer func() { _ = stored.Close() }() // it was only read
	stream, header, err := backupfile.Meter(stored, cmd.ErrOrStderr())
	if err != nil {
		return backup.WithFix(err)
	}
	if r.check {
		if err := backupfile.Check(stream); err != nil {
			return err
		}
		verdict := "It is whole."
		if header.MissingBlobs > 0 {
			verdict = "The rest is as it was saved."
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Checked %s. %s\n", backupfile.Describe(header), verdict)
		return printJSON(cmd, header)
	}
	r.server.Logger = r.logger(cmd.ErrOrStderr())
	restored, err := gitserver.Restore(cmd.Context(), r.server, stream, r.options)
	if err != nil {
		return err
	}
	r.advise(cmd.ErrOrStderr(), header)
	return printJSON(cmd, restored)
}

func (r *restoreRun) advise(to io.Writer, header backup.Header) {
	fmt.Fprintf(to, "Restored %s.\nStart the server on the same storage, with the same master key. Then reissue:\n", backupfile.Describe(header))
	fmt.Fprintln(to, "  personal tokens   gitshelf person token create --person EMAIL")
	fmt.Fprintln(to, "  service tokens    gitshelf service-token create ORG")
	fmt.Fprintln(to, "  demand tokens     gitshelf token create ORG/NAME --demand D --access write")
	if !r.options.KeepSSHKeys {
		fmt.Fprintln(to, "  SSH keys          gitshelf key add FILE")
	}
	fmt.Fprintln(to, "Repeat any removal of a person or a member, and any purge, that came after the backup.")
}

// printJSON prints a result if --json asks for it.
func printJSON[Result any](cmd *cobra.Command, result Result) error {
	if !wantsJSON(cmd) {
		return nil
	}
	return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
}
