package sshd

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

func TestParseCommand(t *testing.T) {
	fetch := command{verb: uploadPack, project: "acme/app"}
	for line, want := range map[string]command{
		"":                                           {verb: greeting},
		"git-upload-pack '/acme/app.git'":            fetch,
		"git upload-pack 'acme/app'":                 fetch,
		`git-upload-pack "~/Acme/App.GIT/"`:          fetch,
		"git-upload-pack '/~/acme/app/'":             fetch,
		"git-upload-pack  //acme/app.git//":          fetch,
		"git-upload-pack '$(id)/`id`'":               {verb: uploadPack, project: "$(id)/`id`"},
		"git receive-pack acme/app.git":              {verb: receivePack, project: "acme/app"},
		"git-lfs-authenticate /acme/app.git upload":  {verb: lfsAuthenticate, project: "acme/app", upload: true},
		"git-lfs-authenticate acme/app download abc": {verb: lfsAuthenticate, project: "acme/app"},
	} {
		if got, err := parseCommand(line); err != nil || got != want {
			t.Errorf("%q gave %+v, %v; want %+v", line, got, err, want)
		}
	}
}

func TestParseCommand_refusals(t *testing.T) {
	for line, want := range map[string]verb{
		"git":                                  unknown,
		"git status":                           unknown,
		"greeting":                             unknown,
		"git-upload-pack 'acme/app":            unknown,
		"git-upload-pack":                      uploadPack,
		"git-upload-pack --strict acme/app":    uploadPack,
		"git-receive-pack acme/app; ls":        receivePack,
		"git-upload-archive acme/app":          uploadArchive,
		"git-lfs-authenticate acme/app":        lfsAuthenticate,
		"git-lfs-authenticate acme/app delete": lfsAuthenticate,
		"git-lfs-transfer acme/app download":   lfsTransfer,

		"git-upload-pack " + strings.Repeat("a", maxCommandBytes): unknown,
	} {
		got, err := parseCommand(line)
		if public, refused := refusal.Public(err); !refused || public.Fix == "" || got.verb != want {
			t.Errorf("%.50q gave %+v, %v; want %s refused with a fix", line, got, err, want)
		}
	}
}

func TestGuessAgent(t *testing.T) {
	for _, c := range []struct {
		clientVersion, gitProtocol string
		stockGit                   bool
	}{
		{"SSH-2.0-OpenSSH_9.2p1 Debian-2", "", true},
		{"SSH-2.0-OpenSSH_for_Windows_9.5", "", true},
		{"SSH-2.0-PuTTY_Release_0.81", "", true},
		{"SSH-2.0-dropbear_2024.85", "", true},
		{"SSH-2.0-Go", "version=1", true},
		{"SSH-2.0-OpenSSH_9.2p1", "version=2", false},
		{"SSH-2.0-Go", "", false},
		{"SSH-2.0-libssh2_1.11.0", "", false},
		{"SSH-2.0-paramiko_3.4.0", "", false},
	} {
		if agent := guessAgent(c.clientVersion, c.gitProtocol); strings.HasPrefix(agent, "git/") != c.stockGit {
			t.Errorf("%+v was taken for %q", c, agent)
		}
	}
}
