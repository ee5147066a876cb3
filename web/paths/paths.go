// Package paths builds the cockpit's URLs. Templates reach it as url, as in
// {{url.Document .Project.Name "" "rules/style.md"}}.
package paths

import (
	"net/url"
	"strings"
)

const (
	// Root starts every path of the cockpit. No organisation can be named "-".
	Root = "/-"
	// ProjectRoute starts the pattern of each of a project's pages.
	ProjectRoute = "/p/{org}/{name}"
)

// URLs builds paths as a browser must ask for them. A project is given as
// org/name, and an empty ref is the default branch.
type URLs struct {
	// Prefix is the public URL's path, which a proxy takes off again.
	Prefix string
}

// At is the cockpit's path with these parts. Each is escaped but for its slashes.
func (u URLs) At(parts ...string) string {
	var path strings.Builder
	path.WriteString(u.Prefix + Root)
	for _, part := range parts {
		for segment := range strings.SplitSeq(part, "/") {
			if segment != "" {
				path.WriteString("/" + url.PathEscape(segment))
			}
		}
	}
	return path.String()
}

// With sets query parameters, given as name and value in turn. An empty value
// takes its parameter out.
func (URLs) With(link string, pairs ...string) string {
	path, rawQuery, _ := strings.Cut(link, "?")
	query, _ := url.ParseQuery(rawQuery) // keeps the parameters that are sound
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Del(pairs[i])
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// Pages across projects.

func (u URLs) Projects() string   { return u.At() + "/" }
func (u URLs) NewProject() string { return u.At("new") }
func (u URLs) Inbox() string      { return u.At("attention") }
func (u URLs) Workspaces() string { return u.At("workspaces") }
func (u URLs) SignIn() string     { return u.At("sign-in") }
func (u URLs) SignOut() string    { return u.At("sign-out") }

// SearchAll searches all the viewer's shelves.
func (u URLs) SearchAll(query string) string { return u.With(u.At("search"), "q", query) }

// SignInLink is followed by # and its secret, which a browser sends to no server.
func (u URLs) SignInLink() string { return u.At("sign-in", "link") }

// Account is the viewer's own settings.
func (u URLs) Account(parts ...string) string { return u.At("account", strings.Join(parts, "/")) }

// Org is an organisation's settings.
func (u URLs) Org(org string, parts ...string) string {
	return u.At("o", org, strings.Join(parts, "/"))
}

// Project is a project's front page, or with parts a page below it.
func (u URLs) Project(project string, parts ...string) string {
	return u.At("p", project, strings.Join(parts, "/"))
}

// A project's files.

func (u URLs) Tree(project, ref, folder string) string   { return u.file(project, "tree", ref, folder) }
func (u URLs) Document(project, ref, path string) string { return u.file(project, "doc", ref, path) }
func (u URLs) Raw(project, ref, path string) string      { return u.file(project, "raw", ref, path) }
func (u URLs) History(project, ref, path string) string  { return u.file(project, "history", ref, path) }
func (u URLs) Blame(project, ref, path string) string    { return u.file(project, "blame", ref, path) }
func (u URLs) Edit(project, path string) string          { return u.file(project, "edit", "", path) }
func (u URLs) Commit(project, id string) string          { return u.Project(project, "commit", id) }

func (u URLs) file(project, view, ref, path string) string {
	return u.With(u.Project(project, view, path), "ref", ref)
}

// A project's other pages.

func (u URLs) Search(project, query string) string {
	return u.With(u.Project(project, "search"), "q", query)
}
func (u URLs) Timeline(project string) string          { return u.Project(project, "timeline") }
func (u URLs) Demands(project string) string           { return u.Project(project, "demands") }
func (u URLs) Demand(project, id string) string        { return u.Project(project, "demands", id) }
func (u URLs) Lessons(project string) string           { return u.Project(project, "lessons") }
func (u URLs) Attention(project string) string         { return u.Project(project, "attention") }
func (u URLs) AttentionItem(project, id string) string { return u.Project(project, "attention", id) }

// Settings is a project's settings, or with parts one of their pages.
func (u URLs) Settings(project string, parts ...string) string {
	return u.Project(project, "settings", strings.Join(parts, "/"))
}
