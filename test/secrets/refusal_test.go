package secrets

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const inNote = `"memory/it's [a] note.md" line 3 has a GitHub token`

func saveNote(s shelf) { s.agent.Save("memory/it's [a] note.md", note) }

var refusals = map[string]struct {
	arrange    func(shelf)
	push, says string
}{
	"a new file":  {saveNote, "HEAD:main", inNote},
	"on a branch": {saveNote, "HEAD:refs/heads/side", inNote},
	"an edit":     {func(s shelf) { s.agent.Save("rules/README.md", note) }, "HEAD:main", `"rules/README.md" line 3`},
	"a binary":    {func(s shelf) { s.agent.Save("memory/dump", "\x00\x01"+token) }, "HEAD:main", `"memory/dump" line 1`},
	"removed by a later commit": {func(s shelf) {
		saveNote(s)
		s.agent.Save("memory/it's [a] note.md", "# Deploying\n")
	}, "HEAD:main", inNote},
	"beside a clean ref": {func(s shelf) {
		s.agent.Git("branch", "clean")
		saveNote(s)
	}, "clean HEAD:main", inNote},
	"in a conflict": {func(s shelf) {
		other := s.Clone(s.name, testbed.AdminToken)
		other.Save("memory/it's [a] note.md", "theirs")
		other.Git("push")
		saveNote(s)
	}, "HEAD:main", inNote},
	"the last message": {func(s shelf) { s.agent.Commit("Deploy\n\nWith " + token) }, "HEAD:main", "line 3 of the message of commit"},
	"an earlier message": {func(s shelf) {
		s.agent.Commit(token)
		s.agent.Commit("Later")
	}, "HEAD:main", "line 1 of the message of commit"},
	"a tag's message": {func(s shelf) { s.agent.Git("tag", "-m", token, "v1") }, "v1", "line 1 of the message of tag"},
	"a history of its own, not checked out": {func(s shelf) {
		s.agent.Git("checkout", "--orphan", "own")
		saveNote(s)
		s.agent.Git("switch", "main")
	}, "own", inNote},
}

func TestPush_isRefusedWithAFixThatWorks(t *testing.T) {
	server, count := start(t).Server, 0
	for name, c := range refusals {
		count++
		project := fmt.Sprint("acme/case-", count)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShelf(t, server, project)
			s.agent.Save("memory/fine.md", "A token starts with ghp_, as in ghp_"+strings.Repeat("x", 36))
			c.arrange(s)
			output := s.refused(c.says, append([]string{"push", "origin"}, strings.Fields(c.push)...)...)
			s.agent.Shell(testbed.FixCommands(output)...)
			objects := s.objects()
			if s.lacksToken("the repository", objects); !strings.Contains(objects, "A token starts with") {
				t.Error("the fix lost the other work")
			}
		})
	}
}

func TestPush_fixKeepsTheFileOnDisk(t *testing.T) {
	s := start(t)
	s.agent.Save("memory/a.md", note)
	s.agent.Shell(testbed.FixCommands(s.refused("line 3", "push"))...)
	s.agent.Save("memory/a.md", strings.Replace(s.agent.Read("memory/a.md"), token, "$GITHUB_TOKEN", 1))
	s.agent.Git("push", "origin", "HEAD:main")
}

func TestPush_gitNotesAreScanned(t *testing.T) {
	s := start(t)
	for range 2 { // the second time there are earlier notes
		s.agent.Git("notes", "append", "-m", token)
		s.agent.Shell(testbed.FixCommands(s.refused("has a GitHub token", "push", "origin", "refs/notes/commits"))...)
		s.agent.Git("notes", "append", "-m", "fine")
		s.agent.Git("push", "origin", "refs/notes/commits")
	}
	s.lacksToken("the repository", s.objects())
}

func TestPush_optionsAreScanned(t *testing.T) {
	s := start(t)
	s.agent.Save("memory/a.md", "fine")
	s.refused("the push options holds a GitHub token", "push", "-o", token)
	s.agent.Git("push", "-o", "harmless")
}

func TestPush_unreferencedBlobIsRefused(t *testing.T) {
	s := start(t)
	commit := s.agent.Save("memory/a.md", "fine")
	s.agent.Write("../loose", note)
	s.agent.Shell("{ git rev-list --objects origin/main..HEAD; git hash-object -w ../loose; } | git pack-objects -q --stdout >../pack")
	command := strings.Repeat("0", 40) + " " + commit + " refs/heads/side\x00report-status"
	body := fmt.Appendf(nil, "%04x%s0000%s", len(command)+4, command, s.agent.Read("../pack"))
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.CloneURL(s.name)+"/git-receive-pack", bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/x-git-receive-pack-request")
	request.SetBasicAuth("", testbed.AdminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if report, _ := io.ReadAll(response.Body); !bytes.Contains(report, []byte("line 3 of blob")) {
		t.Errorf("the report is %q", report)
	}
	s.lacksToken("the repository", s.objects())
}

func TestCommit_refusesTheServersOwnTokens(t *testing.T) {
	s := start(t)
	service, err := s.API.CreateServiceToken(t.Context(), "acme", client.SecretRequest{})
	if err != nil {
		t.Fatal(err)
	}
	for _, secret := range []string{service.Token, s.Mint(s.name, gitshelf.TokenRequest{Demand: "other"}).Token} {
		for says, request := range map[string]gitshelf.CommitRequest{
			`"memory/a.md" line 1 has a gitshelf`: {Message: "Note", Files: []gitshelf.FileEdit{{Path: "memory/a.md", Content: []byte(secret)}}},
			"the message of commit":               {Message: secret, Files: []gitshelf.FileEdit{{Path: "memory/a.md", Content: []byte("fine")}}},
		} {
			_, err := s.API.Commit(t.Context(), s.name, request)
			if !errors.Is(err, gitshelf.ErrRefused) || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), secret) {
				t.Errorf("got %v, want %q", err, says)
			}
		}
	}
	if pushes := s.Events(s.name, gitshelf.EventPush); len(pushes) > 0 {
		t.Errorf("%d commits landed", len(pushes))
	}
}
