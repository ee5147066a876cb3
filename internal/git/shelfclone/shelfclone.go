// Package shelfclone sets up a clone of a shelf for what stock git cannot know:
// that manifests are generated, and that the server merges whatever is pushed.
//
// The second matters when someone amends, squashes or resets commits that have
// landed. The result looks like another clone's work on the same base, and a
// merge would bring the old commits' changes back. Only the clone's reflogs tell
// the two apart, so hooks read them and have git push tell the server.
package shelfclone

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git"
)

const (
	// RewrittenCommand is a git alias. It prints the landed commit that main has had and no
	// longer builds on, or nothing. It fails if main has no reflog.
	RewrittenCommand = "gitshelf-rewritten"
	// RestoreMessage marks the entry in main's reflog before which nothing is this work's own history.
	RestoreMessage = "gitshelf-sandbox unpark"

	folder     = "gitshelf"
	configFile = folder + "/config"
	// hookMark tells our hooks from the user's own, which are left alone.
	hookMark   = "# Written by gitshelf."
	attributes = "MANIFEST.md merge=gitshelf-manifest filter=gitshelf-manifest\n"
)

//go:embed files
var files embed.FS

// SetUp brings the clone whose common git folder is gitDir up to date. It runs git, with the
// given function, only when something has changed.
func SetUp(gitDir string, git func(args ...string) error) error {
	if err := setUp(gitDir, git); err != nil {
		return fmt.Errorf("set up the clone: %w", err)
	}
	return nil
}

func setUp(gitDir string, git func(args ...string) error) error {
	if err := install("rewritten.sh", filepath.Join(gitDir, folder, "rewritten.sh"), 0o644); err != nil {
		return err
	}
	for _, name := range []string{"reference-transaction", "pre-rebase", "pre-merge-commit"} {
		hook := filepath.Join(gitDir, "hooks", name)
		present, err := read(hook)
		if err == nil && (present == "" || strings.Contains(present, hookMark)) {
			err = install(name+".sh", hook, 0o755)
		}
		if err != nil {
			return err
		}
	}
	if err := addAttributes(filepath.Join(gitDir, "info", "attributes")); err != nil {
		return err
	}
	if err := install("config", filepath.Join(gitDir, configFile), 0o644); err != nil {
		return err
	}
	config, err := read(filepath.Join(gitDir, "config"))
	if err != nil || strings.Contains(config, "path = "+configFile+"\n") {
		return err
	}
	return git("config", "--local", "--replace-all", "include.path", configFile, "^"+configFile+"$")
}

func install(name, path string, perm fs.FileMode) error {
	wanted, err := files.ReadFile("files/" + name)
	if err != nil {
		return err
	}
	present, err := read(path)
	if err != nil || present == string(wanted) {
		return err
	}
	return write(path, string(wanted), perm)
}

func addAttributes(path string) error {
	present, err := read(path)
	if err != nil || strings.Contains(present, attributes) {
		return err
	}
	return write(path, attributes+present, 0o644)
}

// read returns "" for a file that does not exist.
func read(path string) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(content), err
}

func write(path, content string, perm fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return durable.WriteFile(path, []byte(content), perm)
}

// These are the settings of a clone that gitshelf makes, for a person or in a sandbox.

// CAKeySuffix ends every key that CAKey returns.
const CAKeySuffix = ".sslCAInfo"

func origin(server *url.URL) string {
	return (&url.URL{Scheme: server.Scheme, Host: server.Host}).String()
}

// CAKey is the setting that names the certificate authority of one server.
func CAKey(server *url.URL) string { return "http." + origin(server) + CAKeySuffix }

// HelperKey is the setting that lists the credential helpers of one server.
func HelperKey(server *url.URL) string { return "credential." + origin(server) + ".helper" }

// OnlyHelper makes a shell command the server's one credential helper. The empty
// value drops inherited helpers, which would save the token or answer with a stale one.
func OnlyHelper(server *url.URL, command string) []git.Setting {
	return []git.Setting{{Key: HelperKey(server)}, {Key: HelperKey(server), Value: "!" + command}}
}

// TokenFileHelper has program answer from a token file. tokenWord is that file
// as a word for the shell, already quoted.
func TokenFileHelper(server *url.URL, program, tokenWord string) []git.Setting {
	return OnlyHelper(server, shell.Script(program, "credential", "--url", origin(server), "--token-file")+" "+tokenWord)
}

// CommitSettings say who commits, and that a pull rebases. A role without an
// email address is left to the user's own identity.
func CommitSettings(author, committer gitshelf.Person) []git.Setting {
	settings := []git.Setting{{Key: "pull.rebase", Value: "true"}}
	add := func(role string, who gitshelf.Person) {
		if who.Email != "" {
			settings = append(settings,
				git.Setting{Key: role + ".name", Value: cmp.Or(who.Name, who.Email)},
				git.Setting{Key: role + ".email", Value: who.Email})
		}
	}
	add("author", author)
	add("committer", committer)
	return settings
}
