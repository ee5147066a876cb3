package secrets

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
)

var pastedLog = "# Log\n\n\x1b[32m" + token + "\x1b[0m\n"

func TestPush_isRefusedForWhatDecodingWouldShow(t *testing.T) {
	s := start(t)
	for content, says := range map[string]string{
		pastedLog:                            "line 3 has a GitHub token",
		strings.Replace(token, "_", `\_`, 1): "line 1 has a GitHub token",
		"postgres://app:" + secrettest.Random(1, secrettest.Base62, 20) + "@db/app": "line 1 has a password in a URL",
	} {
		s.agent.Save("memory/log.md", content)
		s.refused(says, "push")
		s.agent.Git("reset", "--hard", "origin/main")
	}
	s.agent.Commit("Use \x1b[1m" + token)
	s.refused("line 1 of the message", "push")
}

// A shelf may hold credentials of kinds that the scan has learnt since they were pushed.
func TestPush_isNotBlockedByWhatAnEarlierScanMissed(t *testing.T) {
	s := start(t)
	scan := func(setting gitshelf.SecretScan) {
		expect.Value(s.API.UpdateProject(t.Context(), s.name, gitshelf.ProjectSettings{SecretScan: setting}))(t)
	}
	old := pastedLog + "\nhttps://bot:" + secrettest.Random(1, secrettest.Base62, 20) + "@git.acme.io\n"
	scan(gitshelf.SecretScanOff)
	s.agent.Save("memory/log.md", old)
	s.agent.Git("push")
	scan(gitshelf.SecretScanOn)

	s.agent.Save("memory/other.md", "# Other\n")
	s.agent.Git("push")
	s.agent.Git("mv", "memory/log.md", "memory/moved.md")
	s.agent.Save("memory/moved.md", old+"\nOne more line.\n")
	s.agent.Git("push")
	s.agent.Git("pull")
	manifest := s.agent.Read("MANIFEST.md")
	expect.Contains(t, manifest, "| Log | Withheld: it holds a credential. |")
	s.lacksToken("the manifest", manifest)
}
