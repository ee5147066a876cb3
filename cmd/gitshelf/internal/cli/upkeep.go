package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/backupfile"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/upkeep/backup"
)

func upkeepCommands() []*cobra.Command { return []*cobra.Command{sweepCommand(), verifyCommand()} }

func sweepCommand() *cobra.Command {
	var request gitshelf.SweepRequest
	cmd := onServer(&cobra.Command{
		Use:   "sweep",
		Short: "Remove unused blobs and expired deleted projects now",
		Long: `Remove unused blobs and expired deleted projects now.

The server does this by itself every --sweep-every. It is safe while pushes run:
a blob goes only after a day without use.`,
		Example: `  gitshelf sweep --dry-run
  gitshelf sweep`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, _ []string) error {
		report, err := s.server.Sweep(ctx, request, s.showSteps())
		if err != nil {
			return err
		}
		if err := s.result(report, sweepRows(report, request.DryRun)...); err != nil || len(report.Failures) == 0 {
			return err
		}
		return refusal.New(gitshelf.ErrInternal, "could not sweep %s", formatPaths(report.Failures)).
			Fix("the server's log has the causes; gitshelf verify looks for damage")
	})
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "show what would go, and change nothing")
	cmd.Flags().BoolVar(&request.TakeOver, "take-over", false, "go on although another journal has swept the blob store; be sure that it no longer uses it")
	return cmd
}

func sweepRows(report gitshelf.SweepReport, dryRun bool) []row {
	verb, projects := "removed", "0"
	if dryRun {
		verb = "would remove"
	}
	if len(report.Projects) > 0 {
		projects = formatBlobs(gitshelf.BlobCount{Count: len(report.Projects), Bytes: report.ProjectBlobs.Bytes}) + ": " + formatPaths(report.Projects)
	}
	return []row{
		{verb, "deleted projects", projects},
		{verb, "packs", formatBlobs(report.Packs)},
		{verb, "LFS objects", formatBlobs(report.LFS)},
		{verb, "unfinished uploads", strconv.Itoa(report.Uploads)},
		{"kept", "packs unused for less than a day", formatBlobs(report.Waiting)},
		{"kept", "blobs of unknown projects", formatBlobs(report.Foreign)},
	}
}

func formatBlobs(blobs gitshelf.BlobCount) string {
	if blobs.Count == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (%s)", blobs.Count, byteSize(blobs.Bytes))
}

func verifyCommand() *cobra.Command {
	return onServer(&cobra.Command{
		Use:   "verify [ORG/NAME]",
		Short: "Rebuild projects from the journal, and check them",
		Long: `Rebuild a project, or all, from the journal, and check the events, refs, objects
and LFS bytes. The server goes on serving. The exit status is 1 if anything is damaged.`,
		Example: `  gitshelf verify
  gitshelf verify acme/app --json`,
	}, func(ctx context.Context, s session, args []string) error {
		checked, err := s.server.Verify(ctx, gitshelf.VerifyRequest{Project: strings.Join(args, "")}, s.showSteps())
		if err != nil {
			return err
		}
		if err := s.result(checked, verificationRows(checked)...); err != nil || len(checked.Findings) == 0 {
			return err
		}
		return exitStatus(1)
	})
}

func verificationRows(checked gitshelf.Verification) (rows []row) {
	for _, finding := range checked.Findings {
		rows = append(rows, row{finding.Project + ": " + finding.Message}, row{"fix: " + finding.Fix})
	}
	verdict := "no damage"
	if len(checked.Findings) > 0 {
		verdict = formatCount(len(checked.Findings), "finding")
	}
	return append(rows, row{fmt.Sprintf("Checked %s, %s, %s and %s (%s): %s.",
		formatCount(checked.Projects, "project"), formatCount(int(checked.Events), "event"), formatCount(checked.Refs, "ref"),
		formatCount(checked.LFS.Count, "LFS object"), byteSize(checked.LFS.Bytes), verdict)})
}

// showSteps prints at most a step a second, and every wait, which may be long.
func (s session) showSteps() func(gitshelf.UpkeepStep) {
	var last time.Time
	return func(step gitshelf.UpkeepStep) {
		if time.Since(last) >= time.Second || strings.HasPrefix(step.Doing, "waiting") {
			last = time.Now()
			s.notice("%s: %s", cmp.Or(step.Project, "server"), step.Doing)
		}
	}
}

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
