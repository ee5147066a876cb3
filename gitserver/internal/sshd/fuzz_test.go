package sshd

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

func FuzzParseCommand(f *testing.F) {
	for _, seed := range []string{"git-upload-pack '/acme/app.git'", `git receive-pack "~/a/b"`, "git-lfs-authenticate a/b upload c", `it's! \`, ""} {
		f.Add(seed)
	}
	verbs := []verb{uploadPack, receivePack, uploadArchive, lfsAuthenticate, lfsTransfer, greeting, unknown}
	asGitQuotes := strings.NewReplacer("'", `'\''`, "!", `'\!'`)
	f.Fuzz(func(t *testing.T, line string) {
		got, err := parseCommand(line)
		if public, refused := refusal.Public(err); err != nil && (!refused || public.Fix == "") || !slices.Contains(verbs, got.verb) {
			t.Errorf("got %+v and %v", got, err)
		}
		if got.upload && got.verb != lfsAuthenticate || err != nil && got.project != "" {
			t.Errorf("got %+v and %v", got, err)
		}
		if line == "" || len(line) > maxCommandBytes/5 || !utf8.ValidString(line) {
			return
		}
		want := command{verb: receivePack, project: projectOf(line)}
		if got, err := parseCommand("git-receive-pack '" + asGitQuotes.Replace(line) + "'"); err != nil || got != want {
			t.Errorf("as a path, it gives %+v and %v", got, err)
		}
	})
}
