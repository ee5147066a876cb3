package secrets

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var allowCommand = regexp.MustCompile(`\((gitshelf project update .*?)\); otherwise`)

func (s shelf) update(flags string) string {
	return s.agent.Shell("gitshelf project update " + s.name + " " + flags)
}

func TestSettings_allowAPath(t *testing.T) {
	s := start(t)
	saveNote(s)
	s.agent.Shell(allowCommand.FindStringSubmatch(s.refused(inNote, "push"))[1])
	s.agent.Git("push")

	if shown := s.update("--allow-secrets index/keys/"); !strings.Contains(shown, "memory/it's [a] note.md, index/keys\n") {
		t.Errorf("the project shows as:\n%s", shown)
	}
	s.agent.Write("index/keys/deep/a.md", otherToken)
	s.agent.Save("index/keys-two/a.md", otherToken)
	if output := s.refused(`"index/keys-two/a.md" line 1`, "push"); strings.Contains(output, "deep") {
		t.Errorf("the allowed file is named:\n%s", output)
	}
	s.update("--allow-secrets index/keys-two --disallow-secrets index/keys/")
	s.refused(`"index/keys/deep/a.md" line 1`, "push")
}

func TestSettings_whatIsOnTheShelfBlocksNoEdit(t *testing.T) {
	s := start(t)
	s.update("--secret-scan off")
	s.agent.Save("memory/a.md", note)
	s.agent.Git("push")
	s.update("--secret-scan on")

	s.agent.Save("memory/a.md", "First.\n"+note)
	s.agent.Save("memory/a.md", "Second.\n"+note)
	s.agent.Git("push")
	s.agent.Git("mv", "memory/a.md", "memory/b.md")
	s.agent.Save("memory/b.md", "Moved.\n"+note)
	s.agent.Git("push")

	s.agent.Save("memory/b.md", note+otherToken)
	if output := s.refused(`"memory/b.md" line 4`, "push"); strings.Contains(output, "line 3") {
		t.Errorf("the old credential is named:\n%s", output)
	}
}

func TestSettings_refusals(t *testing.T) {
	s := start(t)
	s.Create("acme/code", gitshelf.KindPlain)
	off := gitshelf.ProjectSettings{SecretScan: gitshelf.SecretScanOff}
	agent := s.Client(s.Mint(s.name, gitshelf.TokenRequest{Demand: "work"}).Token)
	if _, err := agent.UpdateProject(t.Context(), s.name, off); !errors.Is(err, gitshelf.ErrForbidden) {
		t.Errorf("an agent switching it off got %v", err)
	}
	if _, err := s.API.UpdateProject(t.Context(), "acme/code", off); !errors.Is(err, gitshelf.ErrRefused) {
		t.Errorf("a plain project got %v", err)
	}
	for _, settings := range []gitshelf.ProjectSettings{
		{SecretScan: "no"}, {AllowSecrets: []string{""}}, {AllowSecrets: []string{"/memory"}}, {AllowSecrets: []string{"memory/*.pem"}},
		{AllowSecrets: []string{strings.Repeat("a", 4000), strings.Repeat("b", 4000), strings.Repeat("c", 4000)}},
	} {
		if _, err := s.API.UpdateProject(t.Context(), s.name, settings); !errors.Is(err, gitshelf.ErrInvalid) {
			t.Errorf("%.40v got %v", settings, err)
		}
	}
	s.update("--secret-scan on --disallow-secrets memory/")
	if updates := s.Events(s.name, gitshelf.EventProjectUpdated); len(updates) > 0 {
		t.Errorf("nothing changed, and there are %d events", len(updates))
	}
}

func TestImport_isScannedUnlessPlain(t *testing.T) {
	s := start(t)
	source := testbed.NewRepo(t)
	source.Env = append(source.Env, "GITSHELF_URL="+s.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	source.Git("init", "--quiet")
	source.Save("guide.md", note)
	const importIt = "gitshelf project import acme/app . --into index/guide"
	output := source.Shell("! " + importIt)
	s.lacksToken("what was stored or printed", s.objects()+output)

	source.Shell("gitshelf project import acme/code . --kind plain")
	source.Shell(allowCommand.FindStringSubmatch(output)[1], importIt)
	if !strings.Contains(s.objects(), token) {
		t.Error("the allowed file did not arrive")
	}
}
