package attention

import (
	"encoding/json"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestBrief_isTheSameInASandboxAndForAPerson(t *testing.T) {
	s := start(t)
	b := s.attached("fix-login")
	s.land(files{x: "# Cookies & tabs\n\nA cookie expires.\n", y: "# Queues\n", "demand/fix-login/plan.md": "# Plan\n"})
	const query = "cookies & 100% #tabs"
	brief := b.run(helper, "brief", "--query", query, "--budget", "2000")
	expect.Contains(t, brief, "## Related: \""+x+"\"")
	expect.Contains(t, brief, "# Plan")
	expect.Equal(t, "a person's", s.person().run("gitshelf", "demand", "brief", s.name, "fix-login", "--query", query, "--budget", "2000"), brief)

	clone := s.agent("other")
	var parsed gitshelf.Brief
	if err := json.Unmarshal([]byte(clone.run(helper, "brief", "fix-login", "--query", query, "--json")), &parsed); err != nil {
		t.Fatal(err)
	}
	expect.Equal(t, "a plain clone's", parsed.Text, brief)

	clone.fails("name the demand", helper, "brief")
	b.fails("from 512 to", helper, "brief", "--budget", "5")
	b.fails("the query has no word", helper, "brief", "--query", "?")
	expect.Contains(t, s.person().run("gitshelf", "search", s.name, "expired", "cookie"), x+"  Cookies & tabs\n    A cookie expires.\n")
	expect.Contains(t, s.person().run("gitshelf", "search", s.name, "unicorn"), "No matches.")
}
