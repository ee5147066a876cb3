package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
)

func mirrorCommands() []*cobra.Command {
	return []*cobra.Command{group(&cobra.Command{
		Use:   "mirror",
		Short: "Push a project's branches and tags on to other remotes",
		Example: `  gitshelf mirror add acme/app github https://github.com/acme/app.git --remote-token-file token.txt
  gitshelf mirror list acme/app`,
	}, mirrorAdd(), mirrorList(), mirrorSync(), mirrorRemove(), mirrorCredentialCommand())}
}

func mirrorAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add ORG/NAME MIRROR URL",
		Short: "Add a mirror or change it, and try it at once",
		Long: `Add a mirror or change it, and try it at once.

URL is https, with a token or a GitHub App, or ssh, with a deploy key. With no
credential, a mirror keeps the one that it has, and a new one over ssh gets a key
whose public half is printed. A mirror whose remote is down or refuses it is
stored and keeps trying, and the command then fails.`,
		Example: `  gitshelf mirror add acme/app github https://github.com/acme/app.git --remote-token-file token.txt
  gitshelf mirror add acme/app github git@github.com:acme/app.git
  gitshelf mirror add acme/app github https://github.com/acme/app.git --credential github`,
		ValidArgsFunction: completeArgs(liveProjects, mirrorNames),
	}
	var request gitshelf.MirrorRequest
	secret := addSecretFlags(cmd)
	cmd.Flags().StringVar(&request.Credential, "credential", "", "use the organisation's credential of this `NAME`")
	cmd.Flags().StringVar(&request.KnownHosts, "known-hosts", "", "trust the host keys in these `LINES` of known_hosts")
	cmd.Flags().String("known-hosts-file", "", "read those lines from `FILE`")
	cmd.Flags().BoolVar(&request.Force, "force", false, "overwrite, once, what the remote has on the project's branches and tags")
	cmd.MarkFlagsMutuallyExclusive("known-hosts", "known-hosts-file")
	return onServer(cmd, func(ctx context.Context, s session, args []string) (err error) {
		request.URL = args[2]
		if request.MirrorSecret, err = secret(); err != nil {
			return err
		}
		if err := readFlagFile(cmd, "known-hosts-file", &request.KnownHosts); err != nil {
			return err
		}
		return s.addMirror(ctx, args[0], args[1], request)
	})
}

func (s session) addMirror(ctx context.Context, project, name string, request gitshelf.MirrorRequest) error {
	before, err := s.server.Mirror(ctx, project, name)
	if err != nil && !errors.Is(err, gitshelf.ErrNotFound) {
		return err
	}
	mirror, err := s.server.SetMirror(ctx, project, name, request)
	if err != nil {
		return err
	}
	s.notice("Stored the mirror %s of %s, to %s.", mirror.Name, project, mirror.URL)
	if request.SSHKey != "" || mirror.PublicKey == "" || mirror.PublicKey == before.PublicKey {
		return s.reportMirror(mirror)
	}
	s.notice("Add this deploy key to the repository, with write access, and then run: %s", shell.Command("gitshelf", "mirror", "sync", project, mirror.Name))
	if mirror.Cause != "" && mirror.Cause != "credential" {
		s.notice("Also, %s", mirror.LastError)
	}
	return s.result(mirror, row{mirror.PublicKey})
}

// reportMirror fails if the mirror's last try did.
func (s session) reportMirror(mirror gitshelf.MirrorStatus) error {
	if err := s.result(mirror); err != nil {
		return err
	}
	switch {
	case mirror.LastError != "":
		message := fmt.Sprintf("mirror %s: %s", mirror.Name, mirror.LastError)
		if len(mirror.Stopped) > 1 {
			message += fmt.Sprintf("\n%d refs are held back in all; gitshelf attention list has the others", len(mirror.Stopped))
		}
		return &gitshelf.Error{Code: gitshelf.ErrRefused, Message: message, Fix: mirror.Fix}
	case mirror.State == gitshelf.MirrorSynced:
		s.notice("%s is up to date.", mirror.Name)
	default:
		s.notice("%s is being pushed to; gitshelf mirror list shows how far it is.", mirror.Name)
	}
	return nil
}

func mirrorList() *cobra.Command {
	return onServer(&cobra.Command{
		Use:     "list ORG/NAME",
		Short:   "Show each mirror's state, last commit, lag and last error",
		Example: "  gitshelf mirror list acme/app",
	}, func(ctx context.Context, s session, args []string) error {
		mirrors, err := s.server.ListMirrors(ctx, args[0])
		if err != nil {
			return err
		}
		header := row{"MIRROR", "URL", "CREDENTIAL", "STATE", "COMMIT", "LAG", "LAST ERROR"}
		return printList(s.printer, "mirrors", mirrors, header, func(m gitshelf.MirrorStatus) row {
			lag := time.Duration(m.LagSeconds) * time.Second
			return row{m.Name, m.URL, cmp.Or(m.Credential, string(m.Auth)), string(m.State), fmt.Sprintf("%.12s", m.Commit), lag.String(), m.LastError}
		})
	})
}

func mirrorSync() *cobra.Command {
	var request gitshelf.MirrorSync
	cmd := onServer(&cobra.Command{
		Use:   "sync ORG/NAME [MIRROR]",
		Short: "Push to one mirror or all now, and say how it went",
		Example: `  gitshelf mirror sync acme/app
  gitshelf mirror sync acme/app github --force --ref refs/heads/main`,
		ValidArgsFunction: completeArgs(liveProjects, mirrorNames),
	}, func(ctx context.Context, s session, args []string) error {
		names, err := mirrorsToSync(ctx, s.server, args, request.Force)
		if err != nil {
			return err
		}
		return errors.Join(each(names, func(name string) error {
			mirror, err := s.server.SyncMirror(ctx, args[0], name, request)
			if err != nil {
				return err
			}
			return s.reportMirror(mirror)
		})...)
	})
	cmd.Flags().BoolVar(&request.Force, "force", false, "overwrite, once, the values that the mirror reports as diverged")
	cmd.Flags().StringVar(&request.Ref, "ref", "", "force only this `REF`, such as refs/heads/main")
	cmd.Flags().StringVar(&request.Over, "over", "", "force only over this `COMMIT` of the remote")
	return cmd
}

func mirrorsToSync(ctx context.Context, server *remote.Server, args []string, force bool) ([]string, error) {
	if len(args) > 1 {
		return args[1:], nil
	}
	switch names, err := mirrorNames(ctx, server, args); {
	case err != nil:
		return nil, err
	case len(names) == 0:
		return nil, refusal.New(gitshelf.ErrNotFound, "%s has no mirrors", args[0]).Fix("add one: see gitshelf mirror add --help")
	case len(names) > 1 && force:
		return nil, refusal.Invalid("--force takes one mirror").Fix("name one of %s after the project", strings.Join(names, ", "))
	default:
		return names, nil
	}
}

func mirrorRemove() *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "remove ORG/NAME MIRROR",
		Short:             "Stop a mirror and forget its secret; the remote keeps what it has",
		Example:           "  gitshelf mirror remove acme/app github",
		ValidArgsFunction: completeArgs(liveProjects, mirrorNames),
	}, func(ctx context.Context, s session, args []string) error {
		if err := s.server.RemoveMirror(ctx, args[0], args[1]); err != nil {
			return err
		}
		s.notice("Removed the mirror %s of %s.", args[1], args[0])
		return s.result(removal{args[1]})
	})
}

func mirrorNames(ctx context.Context, server *remote.Server, args []string) ([]string, error) {
	mirrors, err := server.ListMirrors(ctx, args[0])
	return each(mirrors, func(m gitshelf.MirrorStatus) string { return m.Name }), err
}
