package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// githubAPI follows GitHub's OpenAPI description: repos/get, repos/get-branch,
// repos/list-commit-statuses-for-ref, checks/list-for-ref, issues/list-comments,
// issues/create-comment, and of pulls list, create, update, list-reviews,
// list-review-comments and create-reply-for-review-comment.
type githubAPI struct{ *Pulls }

// pendingReview is the id of the review that has the hidden notes.
const pendingReview = 9000

// AsGitHub serves the repository's pull requests as GitHub Enterprise does.
func (r *Repo) AsGitHub() *Pulls {
	g := githubAPI{&Pulls{repo: r}}
	owner, _, _ := strings.Cut(g.path(), "/")
	for route, serve := range map[string]func(call){
		"GET ": func(c call) {
			c.answer(object{"id": repoID, "default_branch": "main", "owner": object{"login": owner}})
		},
		"GET /branches/{branch...}":                  g.serveBranch(func(commit object) object { return object{"commit": commit} }),
		"GET /pulls":                                 func(c call) { g.list(c, owner) },
		"POST /pulls":                                g.create,
		"PATCH /pulls/{number}":                      g.update,
		"GET /pulls/{number}/reviews":                g.reviews,
		"GET /pulls/{number}/comments":               g.notes(func(n Note) bool { return n.Path != "" }),
		"GET /issues/{number}/comments":              g.notes(func(n Note) bool { return n.Path == "" && n.Review == "" }),
		"POST /issues/{number}/comments":             func(c call) { c.answer(g.note(g.say(c.pull, Note{Author: bot, Body: c.fields["body"]}))) },
		"GET /commits/{commit}/statuses":             g.statuses,
		"GET /commits/{commit}/check-runs":           g.runs,
		"POST /pulls/{number}/comments/{id}/replies": g.reply,
	} {
		g.handle(strings.Replace(route, " ", " /api/v3/repos/"+g.path(), 1), serve)
	}
	return g.Pulls
}

func (g githubAPI) document(pull *Pull) object {
	document := object{
		"number": pull.Number, "title": pull.Title, "body": pull.Body, "state": "open", "draft": pull.Draft, "merged_at": nil,
		"html_url": fmt.Sprintf("%s/%s/pull/%d", g.repo.forge.URL, g.path(), pull.Number), "user": object{"login": bot},
		"head": object{"ref": pull.Head, "sha": cmp.Or(g.tip(pull.Head), strings.Repeat("1", 40)), "repo": object{"id": repoID}},
		"base": object{"ref": pull.Base, "repo": object{"id": repoID}},
	}
	if pull.FromFork {
		document["head"] = object{"ref": pull.Head, "repo": object{"id": forkID}}
	}
	if pull.Closed {
		document["state"] = "closed"
	}
	if pull.Merged {
		document["merged_at"] = Note{}.time()
	}
	return document
}

// list takes a fork to have the same owner, as one within an organisation does.
func (g githubAPI) list(c call, owner string) {
	var found []object
	for _, pull := range slices.Backward(g.all) {
		if c.FormValue("head") == owner+":"+pull.Head && pull.Closed == (c.FormValue("state") == "closed") {
			found = append(found, g.document(pull))
		}
	}
	c.answer(c.page(found))
}

func (g githubAPI) create(c call) {
	head, base := c.fields["head"], c.fields["base"]
	if g.hasOpen(head, base) || g.tip(head) == "" || g.tip(base) == "" || c.fields["title"] == "" {
		c.fail(http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	c.answer(g.document(g.add(Pull{Title: c.fields["title"], Body: c.fields["body"], Head: head, Base: base, Draft: c.fields["draft"] == "true"})))
}

func (g githubAPI) update(c call) {
	for key, field := range map[string]*string{"title": &c.pull.Title, "body": &c.pull.Body, "base": &c.pull.Base} {
		if value, given := c.fields[key]; given {
			*field = value
		}
	}
	c.answer(g.document(c.pull))
}

func (g githubAPI) note(n Note) object {
	document := object{"id": n.ID, "user": object{"login": n.Author}, "body": n.Body, "html_url": fmt.Sprint(g.repo.forge.URL, "/note/", n.ID)}
	if n.Review != "" {
		document["state"], document["submitted_at"] = n.Review, n.time()
		return document
	}
	document["created_at"] = n.time()
	if n.Path != "" {
		document["path"], document["line"], document["original_line"] = n.Path, nil, n.Line
	}
	if n.Thread != 0 {
		document["in_reply_to_id"] = n.Thread
	}
	if n.Hidden {
		document["pull_request_review_id"] = pendingReview
	}
	return document
}

func (g githubAPI) matching(pull *Pull, wanted func(Note) bool) (found []object) {
	for _, n := range pull.Notes {
		if wanted(n) {
			found = append(found, g.note(n))
		}
	}
	return found
}

func (g githubAPI) notes(wanted func(Note) bool) func(call) {
	return func(c call) { c.answer(c.page(g.matching(c.pull, wanted))) }
}

func (g githubAPI) reviews(c call) {
	found := g.matching(c.pull, func(n Note) bool { return n.Review != "" })
	if slices.ContainsFunc(c.pull.Notes, func(n Note) bool { return n.Hidden }) {
		found = append(found, object{"id": pendingReview, "state": "PENDING", "user": nil, "body": "unsent"})
	}
	c.answer(c.page(found))
}

// reply takes none to a reply.
func (g githubAPI) reply(c call) {
	at := slices.IndexFunc(c.pull.Notes, func(n Note) bool { return fmt.Sprint(n.ID) == c.PathValue("id") && n.Path != "" && n.Thread == 0 })
	if at < 0 {
		c.fail(http.StatusNotFound, "Not Found")
		return
	}
	first := c.pull.Notes[at]
	c.answer(g.note(g.say(c.pull, Note{Author: bot, Body: c.fields["body"], Path: first.Path, Line: first.Line, Thread: first.ID})))
}

func conclusion(passed bool) string {
	if passed {
		return "success"
	}
	return "failure"
}

// statuses has every result but the last, and runs has that, so that both kinds are read.
func (g githubAPI) statuses(c call) {
	var found []object
	for _, one := range slices.Backward(g.checks[:max(len(g.checks)-1, 0)]) {
		found = append(found, object{"id": one.id, "context": one.name, "state": conclusion(one.passed), "description": nil, "target_url": nil})
	}
	c.answer(c.page(found))
}

func (g githubAPI) runs(c call) {
	var found []object
	for _, one := range g.checks[max(len(g.checks)-1, 0):] {
		found = append(found, object{"name": one.name, "status": "completed", "conclusion": conclusion(one.passed), "output": object{"title": nil}})
	}
	c.answer(object{"total_count": len(found), "check_runs": c.page(found)})
}
