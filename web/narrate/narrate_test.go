package narrate

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
)

func TestEvent_sentences(t *testing.T) {
	ada, zero := gitshelf.Actor{Person: gitshelf.Person{Name: "Ada"}, Token: "t"}, strings.Repeat("0", 40)
	conflict := &gitshelf.AttentionItem{Kind: gitshelf.AttentionConflict, Paths: []string{"a", "b"}, Dismissed: true}
	for want, event := range map[string]gitshelf.Event{
		"Ada pushed 2 commits to main":                   {Type: "push", Actor: ada, Ref: "refs/heads/main", After: "a", Commits: make([]gitshelf.Commit, 2)},
		"An agent deleted topic":                         {Type: "push", Actor: gitshelf.Actor{Demand: "d"}, Ref: "refs/heads/topic", After: zero},
		"A service pushed the tag v1":                    {Type: "push", Actor: gitshelf.Actor{Token: "t"}, Ref: "refs/tags/v1", After: "a"},
		"Ada force-pushed topic":                         {Type: "push", Actor: ada, Ref: "refs/heads/topic", After: "a", Forced: true},
		"Ada reverted the demand d on main":              {Type: "push", Actor: ada, Ref: "refs/heads/main", After: "a", Reverts: "d"},
		"Ada dismissed a conflict in 2 files":            {Type: "attention.resolved", Actor: ada, Attention: conflict},
		"Ada parked unpushed work as d/box":              {Type: "work.parked", Actor: ada, Ref: "refs/parked/d/box"},
		"The server caused an event of the type new.one": {Type: "new.one"},
		"The admin granted a write token for Ada": {
			Type: "token.created", Actor: gitshelf.Actor{Token: "admin"}, Grant: &gitshelf.Token{Access: "write", Person: ada.Person},
		},
	} {
		if got := Event(event).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// The audit log's types are in no project's timeline.
func TestEvent_knowsEveryType(t *testing.T) {
	audited := regexp.MustCompile(`^(person|secret|key|signing-key|master-key|credential|session|server|backup|org-shelf|namespace)\.`)
	files, _ := filepath.Glob("../../*.go")
	types := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`EventType = "(.+?)"`).FindAllStringSubmatch(string(source), -1) {
			if types++; !audited.MatchString(match[1]) && Event(gitshelf.Event{Type: gitshelf.EventType(match[1])}).What == match[1] {
				t.Errorf("%s has no sentence", match[1])
			}
		}
	}
	if types < len(deeds) {
		t.Errorf("found only %d types", types)
	}
}
