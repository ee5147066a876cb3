package pullrequest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
)

// gitea is Gitea or Forgejo.
type gitea struct{ hub }

// closedPages bounds the search for a closed pull request, as Gitea cannot list by branch.
const closedPages = 4

var giteaDraft = draftPrefix{"WIP: ", regexp.MustCompile(`(?i)^(WIP:|\[WIP\])\s*`)}

func openGitea(ctx context.Context, api forgeapi.Client, path string) (repository, error) {
	h, err := openHub(ctx, api, path)
	return gitea{h}, err
}

func giteaView(p hubPull) pull {
	view := p.view()
	view.Title, view.Draft = giteaDraft.cut(p.Title)
	// Only the label still has the name of a branch that was deleted.
	if strings.HasPrefix(view.Branch, "refs/pull/") && view.State != gitshelf.PullRequestOpen {
		view.Branch = p.Head.Label
	}
	return view
}

func (g gitea) lastMessage(ctx context.Context, branch string) (string, error) {
	found, err := forgeapi.Get[struct{ Commit struct{ Message string } }](ctx, g.api, "/branches/"+escapeSegments(branch))
	return found.Commit.Message, err
}

func (g gitea) pulls(ctx context.Context, branch string, open bool) ([]pull, error) {
	if open {
		all, err := list[hubPull](ctx, g.api, "/pulls?state=open")
		return g.own(all, branch, giteaView), err
	}
	recent, _, err := forgeapi.Pages(ctx, g.api, "/pulls?state=closed&sort=recentupdate", closedPages, itself[hubPull])
	return g.own(recent, branch, giteaView), err
}

func (g gitea) create(ctx context.Context, p proposal) (pull, error) {
	p.Title, p.Draft = giteaDraft.on(p.Title, p.Draft), false
	made, err := forgeapi.Send[hubPull](ctx, g.api, http.MethodPost, "/pulls", p)
	return giteaView(made), err
}

func (g gitea) update(ctx context.Context, on pull, changes edit) (pull, error) {
	// Some releases take an absent body for an empty one.
	changes.Title, changes.Body = giteaDraft.on(changes.Title, on.Draft), cmp.Or(changes.Body, on.Body)
	changed, err := forgeapi.Send[hubPull](ctx, g.api, http.MethodPatch, pullPath(on, ""), changes)
	return giteaView(changed), err
}

func (g gitea) checks(ctx context.Context, on pull) ([]gitshelf.PullRequestCheck, error) {
	return g.statuses(ctx, on)
}

type giteaLineComment struct {
	hubComment
	Path     string
	NewLine  int `json:"position"`
	OldLine  int `json:"original_position"`
	Resolver *hubUser
}

func (g gitea) comments(ctx context.Context, on pull) ([]comment, error) {
	comments, reviews, err := g.discussion(ctx, on)
	if err != nil {
		return nil, err
	}
	var lines []giteaLineComment
	for _, r := range reviews {
		if r.Comments == 0 || r.isPending() {
			continue
		}
		more, err := g.lines(ctx, on, r.ID)
		if err != nil {
			return nil, err
		}
		lines = append(lines, more...)
	}
	slices.SortFunc(lines, func(x, y giteaLineComment) int { return cmp.Compare(x.ID, y.ID) })
	first := map[thread]string{}
	for _, l := range lines {
		c := l.comment()
		c.ReplyTo = first[c.thread]
		first[c.thread] = cmp.Or(first[c.thread], c.ID)
		comments = append(comments, c)
	}
	return comments, nil
}

func (g gitea) lines(ctx context.Context, on pull, review int64) ([]giteaLineComment, error) {
	return forgeapi.Get[[]giteaLineComment](ctx, g.api, pullPath(on, fmt.Sprintf("/reviews/%d/comments", review)))
}

func (l giteaLineComment) comment() comment {
	c := l.as(lineComment)
	c.Path, c.Line, c.Resolved = l.Path, cmp.Or(l.NewLine, l.OldLine), l.Resolver != nil
	c.thread = thread{path: l.Path, newLine: l.NewLine, oldLine: l.OldLine}
	return c
}

// reply comments on the same line, since the API has no reply. That takes a review, which gives no verdict.
func (g gitea) reply(ctx context.Context, on pull, to comment, body string) (comment, error) {
	type placed struct {
		Body    string `json:"body"`
		Path    string `json:"path"`
		NewLine int    `json:"new_position"`
		OldLine int    `json:"old_position"`
	}
	made, err := forgeapi.Send[hubReview](ctx, g.api, http.MethodPost, pullPath(on, "/reviews"), struct {
		Event    string   `json:"event"`
		Comments []placed `json:"comments"`
	}{"COMMENT", []placed{{body, to.thread.path, to.thread.newLine, to.thread.oldLine}}})
	if err != nil {
		return comment{}, err
	}
	// The reply is made, so a failure to read its own id is none.
	if lines, _ := g.lines(ctx, on, made.ID); len(lines) > 0 {
		return lines[len(lines)-1].comment(), nil
	}
	return made.as(review), nil
}
