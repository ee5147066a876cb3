package shelfclone

import (
	"cmp"
	"net/url"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git"
)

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
