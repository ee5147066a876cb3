package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

// maxFlagFileBytes is above what the server takes, so that it sees the excess.
const maxFlagFileBytes = 128 << 10

// addSecretFlags returns a reader of the credential that the flags name. No flag
// takes a secret itself, which other users could read in the list of processes.
func addSecretFlags(cmd *cobra.Command) func() (gitshelf.MirrorSecret, error) {
	var secret gitshelf.MirrorSecret
	var app gitshelf.GitHubApp
	flags := cmd.Flags()
	flags.String("remote-token-file", "", "read the remote's token from `FILE`, or - for stdin")
	flags.StringVar(&secret.Username, "username", "", "send the token under this `NAME`")
	flags.String("ssh-key-file", "", "read a private deploy key from `FILE`, or - for stdin")
	flags.BoolVar(&secret.GenerateKey, "generate-key", false, "have the server make a new deploy key, and print its public half")
	flags.Int64Var(&app.AppID, "github-app", 0, "sign in as the GitHub App with this `ID`")
	flags.Int64Var(&app.InstallationID, "github-installation", 0, "the `ID` of the app's installation")
	flags.String("github-key-file", "", "read the app's private key from `FILE`, or - for stdin")
	flags.StringVar(&app.APIURL, "github-api", "", "the `URL` of GitHub's API, where it is not the usual one for the host")
	return func() (gitshelf.MirrorSecret, error) {
		err := readFlagFile(cmd, "remote-token-file", &secret.Token)
		if err == nil {
			err = readFlagFile(cmd, "ssh-key-file", &secret.SSHKey)
		}
		if err == nil {
			err = readFlagFile(cmd, "github-key-file", &app.PrivateKey)
		}
		if app != (gitshelf.GitHubApp{}) {
			secret.GitHubApp = &app
		}
		return secret, err
	}
}

// readFlagFile reads the file that a flag names, if it is set. Its errors leave
// the name out, in case the secret itself was given.
func readFlagFile(cmd *cobra.Command, flag string, into *string) error {
	if !cmd.Flag(flag).Changed {
		return nil
	}
	content, err := readBounded(cmd.InOrStdin(), cmd.Flag(flag).Value.String())
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err == nil && strings.TrimSpace(content) == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return refusal.Invalid("read the file of --%s: %v", flag, err).Fix("name a file that holds the value, or pipe it in and give -")
	}
	*into = content
	return nil
}

var errNotUTF8 = errors.New("it is not UTF-8 text")

// readBounded reads the text of a file, or for "-" of stdin.
func readBounded(stdin io.Reader, path string) (string, error) {
	from := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer func() { _ = file.Close() }()
		from = file
	}
	content, err := io.ReadAll(io.LimitReader(from, maxFlagFileBytes))
	if err != nil {
		return "", err
	}
	text, isText := textfile.Decode(content)
	if !isText {
		return "", errNotUTF8
	}
	return text, nil
}

func mirrorCredentialCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "credential",
		Short:   "Manage the credentials that an organisation's mirrors share",
		Example: "  gitshelf mirror credential set acme github --match github.com/acme/ --remote-token-file token.txt",
	}, mirrorCredentialSet(), mirrorCredentialList(), mirrorCredentialRemove())
}

func mirrorCredentialSet() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set ORG NAME",
		Short: "Add a shared credential, or rotate it for all its mirrors",
		Example: `  gitshelf mirror credential set acme github --match github.com/acme/ --remote-token-file token.txt
  gitshelf mirror credential set acme github --github-app 12345 --github-installation 67890 --github-key-file app.pem`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var request gitshelf.CredentialRequest
	secret := addSecretFlags(cmd)
	cmd.Flags().StringVar(&request.Match, "match", "", "let it serve the repositories under this `PREFIX`, such as github.com/acme/")
	return onServer(cmd, func(ctx context.Context, s session, args []string) (err error) {
		if request.MirrorSecret, err = secret(); err != nil {
			return err
		}
		credential, err := s.server.SetCredential(ctx, args[0], args[1], request)
		if err != nil {
			return err
		}
		s.notice("Stored the credential %s of %s, for %s.", credential.Name, credential.Org, credential.Match)
		if !request.GenerateKey {
			return s.result(credential)
		}
		s.notice("Give this key write access to the repositories:")
		return s.result(credential, row{credential.PublicKey})
	})
}

func mirrorCredentialList() *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "list ORG",
		Short:             "List an organisation's shared credentials",
		Example:           "  gitshelf mirror credential list acme",
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, args []string) error {
		credentials, err := s.server.ListCredentials(ctx, args[0])
		if err != nil {
			return err
		}
		return printList(s.printer, "credentials", credentials, row{"NAME", "KIND", "MATCH", "UPDATED", "PUBLIC KEY"}, func(c gitshelf.Credential) row {
			return row{c.Name, string(c.Kind), c.Match, formatTime(c.UpdatedAt), c.PublicKey}
		})
	})
}

func mirrorCredentialRemove() *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "remove ORG NAME",
		Short:             "Remove a shared credential that no mirror uses",
		Example:           "  gitshelf mirror credential remove acme github",
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, args []string) error {
		if err := s.server.RemoveCredential(ctx, args[0], args[1]); err != nil {
			return err
		}
		s.notice("Removed the credential %s of %s.", args[1], args[0])
		return s.result(removal{args[1]})
	})
}
