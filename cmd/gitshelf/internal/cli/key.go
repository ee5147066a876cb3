package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/login"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

// maxKeyBytes is far above any key, and stops a wrong file from being read whole.
const maxKeyBytes = 64 << 10

const publicKeyFix = "name the file that ends in .pub, such as ~/.ssh/id_ed25519.pub; ssh-keygen -t ed25519 makes a pair"

func keyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "key",
		Short: "Register the public keys with which you use git over SSH",
		Example: `  gitshelf key add ~/.ssh/id_ed25519.pub
  gitshelf key list --person ada@example.com`,
	}
	person := addPersonFlag(cmd)
	return group(cmd, keyAdd(person), keyList(person), keyRemove(person))
}

func keyAdd(person func() string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add [FILE]",
		Short: "Register the public key in a file, or on standard input",
		Example: `  gitshelf key add ~/.ssh/id_ed25519.pub
  ssh-add -L | head -n 1 | gitshelf key add --name laptop`,
		ValidArgsFunction: completeArgs(nil),
	}
	name := cmd.Flags().String("name", "", "a `NAME` for the key (default its comment)")
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		if len(args) == 0 && login.IsTerminal(os.Stdin) {
			return usageError(cmd, "FILE is missing")
		}
		line, err := readPublicKey(append(args, "-")[0])
		if err != nil {
			return err
		}
		key, err := s.server.AddKey(ctx, person(), *name, line)
		if err != nil {
			return err
		}
		s.notice("Added key %s (%s).", key.ID, key.Fingerprint)
		return s.result(key)
	})
}

// readPublicKey returns the key's own line, so that nothing else in a file
// leaves this machine. Its errors repeat neither the content nor the path, in
// case a key was given in the path's place.
func readPublicKey(path string) (string, error) {
	content, err := readKeyFile(path)
	if err != nil {
		return "", err
	}
	if bytes.Contains(content, []byte("PRIVATE KEY")) || bytes.Contains(content, []byte("PuTTY-User-Key-File")) {
		return "", refusal.Invalid("that is a private key, which must stay with you; it was not sent").Fix(publicKeyFix)
	}
	key, comment, options, rest, err := ssh.ParseAuthorizedKey(content)
	if _, isText := textfile.Decode(content); err != nil && !isText {
		return "", refusal.Invalid("that is not UTF-8 text").Fix("save it as UTF-8, or " + publicKeyFix)
	}
	if err != nil {
		return "", refusal.Invalid("that is not a public key in OpenSSH's form").Fix(publicKeyFix)
	}
	if len(options) > 0 {
		return "", refusal.Invalid("the key has options before it, which the server would not apply").
			Fix("remove what comes before %s", key.Type())
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey(rest); err == nil {
		return "", refusal.Invalid("that is more than one key").Fix("add them one at a time")
	}
	return strings.TrimSpace(string(bytes.TrimSpace(ssh.MarshalAuthorizedKey(key))) + " " + comment), nil
}

func readKeyFile(path string) (content []byte, err error) {
	file := os.Stdin
	if path != "-" {
		file, err = os.Open(path)
	}
	if err == nil {
		defer func() { _ = file.Close() }()
		content, err = io.ReadAll(io.LimitReader(file, maxKeyBytes))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, refusal.Invalid("read the key's file: %v", failed.Err).Fix(publicKeyFix)
	}
	return textfile.UTF8(content), err
}

func keyList(person func() string) *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "list",
		Short:             "List public keys, with their last use",
		Example:           "  gitshelf key list",
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, _ []string) error {
		keys, err := s.server.ListKeys(ctx, person())
		if err != nil {
			return err
		}
		return printList(s.printer, "keys", keys, row{"ID", "NAME", "FINGERPRINT", "ADDED", "LAST USED"}, func(k gitshelf.PublicKey) row {
			return row{k.ID, k.Name, k.Fingerprint, formatTime(k.CreatedAt), formatTime(k.LastUsedAt)}
		})
	})
}

func keyRemove(person func() string) *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "remove ID|NAME|FINGERPRINT",
		Short:             "Remove a public key",
		Example:           "  gitshelf key remove laptop",
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, args []string) error {
		keys, err := s.server.ListKeys(ctx, person())
		if err != nil {
			return err
		}
		keys = slices.DeleteFunc(keys, func(k gitshelf.PublicKey) bool {
			return !slices.Contains([]string{k.ID, k.Name, k.Fingerprint}, args[0])
		})
		if len(keys) != 1 {
			return refusal.New(gitshelf.ErrNotFound, "that matches %s", formatCount(len(keys), "key")).Fix("take one key's id from gitshelf key list")
		}
		if err := s.server.RemoveKey(ctx, person(), keys[0].ID); err != nil {
			return err
		}
		s.notice("Removed key %s (%s).", keys[0].ID, keys[0].Fingerprint)
		return s.result(removal{keys[0].ID})
	})
}
