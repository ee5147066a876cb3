package rest_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

// attentionPosts lands a file for a demand, makes a conflict in another, and has two demands propose.
func attentionPosts(t *testing.T, s *servertest.Server) map[string]post {
	const project = "/projects/" + servertest.Project
	token := s.Mint(t, servertest.Project, "undone", gitshelf.AccessWrite).Token
	commit := func(path, content, base string) servertest.Answer {
		return s.Do(t, token, "POST", wire.Prefix+project+"/commits",
			fmt.Sprintf(`{"message": "Note", "base": %q, "files": [{"path": %q, "content": %q}]}`, base, path, content))
	}
	var first gitshelf.Event
	var list wire.AttentionList
	if err := json.Unmarshal([]byte(commit("memory/first.md", "first", "").Body), &first); err != nil {
		t.Fatal(err)
	}
	commit("memory/both.md", "one", first.After)
	if answer := commit("memory/both.md", "two", first.After); answer.Status != http.StatusConflict {
		t.Fatalf("got %d %s, want a conflict", answer.Status, answer.Body)
	}
	if err := json.Unmarshal([]byte(s.Do(t, admin, "GET", wire.Prefix+project+"/attention", "").Body), &list); err != nil {
		t.Fatal(err)
	}
	propose := func(demand string) string {
		var push gitshelf.Event
		answer := s.Do(t, s.Mint(t, servertest.Project, demand, gitshelf.AccessWrite).Token, "POST", wire.Prefix+project+"/commits",
			`{"message": "Propose", "files": [{"path": "CLAUDE.md", "content": "Ask first."}]}`)
		if err := json.Unmarshal([]byte(answer.Body), &push); err != nil {
			t.Fatal(err)
		}
		return project + "/attention/" + push.Proposal
	}
	return map[string]post{
		anyProject + "/attention/{id}/approve": {propose("approved") + "/approve", `{}`, `{"skip": ["CLAUDE.md"]}`},
		anyProject + "/attention/{id}/reject":  {propose("rejected") + "/reject", `{"reason": "one"}`, `{"reason": "two"}`},
		anyProject + "/attention":              {"", `{"message": "one"}`, `{"message": "two"}`},
		anyProject + "/attention/{id}/resolve": {project + "/attention/" + list.Items[0].ID + "/resolve", `{"keep": "main"}`, `{"dismiss": true}`},
		anyProject + "/demands/{id}/revert":    {path: project + "/demands/undone/revert"},
	}
}
