package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/backupfile"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/upkeep/backup"
)

func backupCommands() []*cobra.Command {
	var options gitshelf.BackupOptions
	cmd := onServer(&cobra.Command{
		Use:   "backup TO",
		Short: "Copy the whole server, while it serves",
		Long: `Copy the whole server as of one moment, while it serves. It takes an admin.

TO is a file, s3://BUCKET/KEY (reached through the AWS_* variables), or - for
standard output. A file or an object is replaced only by a whole backup.

The backup holds every project in the clear, and the secrets of mirrors and
webhooks sealed. It never holds the master key, without which it cannot be
restored: keep that apart.`,
		Example: `  gitshelf backup gitshelf.tar
  gitshelf backup s3://my-backups/gitshelf/monday.tar
  gitshelf backup - | gzip > gitshelf.tar.gz`,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}, func(ctx context.Context, s session, args []string) error { return s.backUp(ctx, args[0], options) })
	cmd.Flags().BoolVar(&options.SkipMissing, "skip-missing", false, "go on even if the blob store has lost or damaged some blobs")
	return []*cobra.Command{cmd}
}

func (s session) backUp(ctx context.Context, to string, options gitshelf.BackupOptions) error {
	roots, err := trust.Load(trust.Configured())
	if err != nil {
		return err
	}
	place := backupfile.Place{Name: to, RootCAs: roots.Pool(), Stdout: s.stdout}
	header, err := place.Save(ctx, func() (io.ReadCloser, error) { return s.server.Backup(ctx, options) }, s.stderr)
	if errors.Is(err, backup.ErrCut) || errors.Is(err, backup.ErrDamaged) || errors.Is(err, backup.ErrNotBackup) {
		return refusal.Failure("no backup was made: %w", err).
			Fix("run it again; if it keeps failing, the server's log has the cause, and gitshelf verify finds damaged blobs")
	}
	if err != nil {
		return err
	}
	s.notice("Saved %s. It does not hold the master key: keep that apart.", backupfile.Describe(header))
	if !s.json || to == backupfile.Pipe {
		return nil
	}
	return s.printJSON(header)
}

func describeRestore(restore gitshelf.Restore) string {
	if restore.Rewound {
		return "the database went back in time, to " + formatTime(restore.BackupTime)
	}
	return "from the backup of " + formatTime(restore.BackupTime)
}
