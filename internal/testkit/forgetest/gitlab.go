package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// gitlabAPI follows GitLab's Go client for projects, branches and jobs, its API pages on merge
// requests, notes and discussions, and its extractor of quick actions.
type gitlabAPI struct{ *Pulls }

// AsGitLab serves the repository's pull requests as merge requests. A forge can have one such repository.
func (r *Repo) AsGitLab() *Pulls {
	g := gitlabAPI{&Pulls{repo: r}}
	g.handle("GET /api/v4/projects/"+url.PathEscape(g.path()), func(c call) { c.answer(object{"id": repoID, "default_branch": "main"}) })
	const one = "/merge_requests/{number}"
	for route, serve := range map[string]func(call){
		"GET /repository/branches/{branch}":       g.serveBranch(func(commit object) object { return commit }),
		"GET /merge_requests":                     g.list,
		"POST /merge_requests":                    g.create,
		"GET " + one:                              g.get,
		"PUT " + one:                              g.update,
		"GET " + one + "/discussions":             g.discussions,
		"GET " + one + "/reviewers":               g.reviewers,
		"POST " + one + "/notes":                  func(c call) { g.comment(c, Note{}) },
		"POST " + one + "/discussions/{id}/notes": g.reply,
		"GET /pipelines/1/jobs":                   g.jobs,
	} {
		g.handle(strings.Replace(route, " ", fmt.Sprint(" /api/v4/projects/", repoID), 1), serve)
	}
	return g.Pulls
}

var quickAction = regexp.MustCompile(`(?im)^/(merge|approve|close)(?: [^\n]*)?(?:\s*\n|$)`)

// obey runs the quick actions in a text, and returns the rest.
func (g gitlabAPI) obey(pull *Pull, text string) string {
	text = strings.ReplaceAll(text, "\r", "")
	for _, found := range quickAction.FindAllStringSubmatch(text, -1) {
		if action := strings.ToLower(found[1]); action == "approve" {
			g.say(pull, Note{Author: bot, Review: "APPROVED"})
		} else {
			pull.Closed, pull.Merged = true, action == "merge"
		}
	}
	return quickAction.ReplaceAllString(text, "")
}

func (g gitlabAPI) document(pull *Pull) object {
	document := object{
		"iid": pull.Number, "title": pull.Title, "description": pull.Body, "state": "opened", "draft": pull.Draft, "author": object{"username": bot},
		"web_url": fmt.Sprintf("%s/%s/-/merge_requests/%d", g.repo.forge.URL, g.path(), pull.Number), "sha": g.tip(pull.Head),
		"source_project_id": repoID, "target_project_id": repoID, "source_branch": pull.Head, "target_branch": pull.Base,
	}
	if pull.Draft {
		document["title"] = "Draft: " + pull.Title
	}
	if pull.FromFork {
		document["source_project_id"] = forkID
	}
	if pull.Merged {
		document["state"] = "merged"
	} else if pull.Closed {
		document["state"] = "closed"
	}
	return document
}

func (g gitlabAPI) list(c call) {
	var found []object
	for _, pull := range slices.Backward(g.all) {
		if c.FormValue("source_branch") == pull.Head {
			found = append(found, g.document(pull))
		}
	}
	c.answer(c.page(found))
}

func (g gitlabAPI) get(c call) {
	document := g.document(c.pull)
	if document["head_pipeline"] = nil; len(g.checks) > 0 {
		document["head_pipeline"] = object{"id": 1, "status": "running", "web_url": g.repo.forge.URL + "/pipelines/1"}
	}
	c.answer(document)
}

func (g gitlabAPI) create(c call) {
	head, base := c.fields["source_branch"], c.fields["target_branch"]
	switch {
	case c.fields["title"] == "" || head == "" || base == "":
		c.fail(http.StatusBadRequest, "title, source_branch or target_branch is missing")
	case g.hasOpen(head, base):
		c.fail(http.StatusConflict, []string{"Another open merge request already exists for this source branch"})
	default:
		c.pull = g.add(Pull{Head: head, Base: base})
		g.update(c)
	}
}

func (g gitlabAPI) update(c call) {
	if title, given := c.fields["title"]; given {
		c.pull.Title, c.pull.Draft = strings.CutPrefix(title, "Draft: ")
	}
	if description, given := c.fields["description"]; given {
		c.pull.Body = g.obey(c.pull, description)
	}
	c.answer(g.document(c.pull))
}

func gitlabNote(n Note) object {
	document := object{"id": n.ID, "body": n.Body, "author": object{"username": n.Author}, "created_at": n.time(), "system": false, "internal": n.Hidden}
	if n.Path != "" {
		document["position"] = object{"new_path": n.Path, "old_path": n.Path, "new_line": n.Line, "old_line": nil}
	}
	return document
}

func discussionID(n Note) string { return fmt.Sprintf("%040x", cmp.Or(n.Thread, n.ID)) }

func (g gitlabAPI) discussions(c call) {
	found := []object{{"id": discussionID(Note{}), "notes": []object{{"id": 0, "body": "added 1 commit", "system": true}}}}
	for _, first := range c.pull.Notes {
		var notes []object
		for _, n := range c.pull.Notes {
			if first.Thread == 0 && discussionID(n) == discussionID(first) && n.Body != "" {
				notes = append(notes, gitlabNote(n))
			}
		}
		if notes != nil {
			found = append(found, object{"id": discussionID(first), "notes": notes})
		}
	}
	c.answer(c.page(found))
}

func (g gitlabAPI) reviewers(c call) {
	var found []object
	for _, n := range c.pull.Notes {
		if state := map[string]string{"APPROVED": "approved", "CHANGES_REQUESTED": "requested_changes"}[n.Review]; state != "" {
			found = append(found, object{"user": object{"id": n.ID, "username": n.Author}, "state": state})
		}
	}
	c.answer(c.page(found))
}

func (g gitlabAPI) comment(c call, first Note) {
	body := g.obey(c.pull, c.fields["body"])
	c.answer(gitlabNote(g.say(c.pull, Note{Author: bot, Body: body, Path: first.Path, Line: first.Line, Thread: first.ID})))
}

func (g gitlabAPI) reply(c call) {
	if at := slices.IndexFunc(c.pull.Notes, func(n Note) bool { return discussionID(n) == c.PathValue("id") }); at >= 0 {
		g.comment(c, c.pull.Notes[at])
	} else {
		c.fail(http.StatusNotFound, "404 Discussion Not Found")
	}
}

// jobs leaves out those that were retried.
func (g gitlabAPI) jobs(c call) {
	var found []object
	for i, one := range g.checks {
		if !slices.ContainsFunc(g.checks[i+1:], func(later check) bool { return later.name == one.name }) {
			status := map[bool]string{true: "success", false: "failed"}[one.passed]
			found = append(found, object{"id": one.id, "name": one.name, "status": status, "allow_failure": false})
		}
	}
	c.answer(c.page(found))
}
