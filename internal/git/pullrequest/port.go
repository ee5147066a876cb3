package pullrequest

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/forgeapi"
)

// repository is the port: one repository on one kind of forge.
type repository interface {
	defaultBranch() string
	// lastMessage returns that of a branch's last commit, and fails as isAbsent if there is no such branch.
	lastMessage(ctx context.Context, branch string) (string, error)
	// pulls lists the open pull requests of the repository's own branch, or else its recent
	// ones. A fork may have a branch of the same name, and that never counts.
	pulls(ctx context.Context, branch string, open bool) ([]pull, error)
	create(ctx context.Context, p proposal) (pull, error)
	// update leaves a draft a draft.
	update(ctx context.Context, on pull, changes edit) (pull, error)
	// checks returns those that it could read, also with an error.
	checks(ctx context.Context, on pull) ([]gitshelf.PullRequestCheck, error)
	// comments leaves out what its author has not published, and what the forge wrote itself.
	comments(ctx context.Context, on pull) ([]comment, error)
	comment(ctx context.Context, on pull, body string) (comment, error)
	// reply is for a comment that has a thread.
	reply(ctx context.Context, on pull, to comment, body string) (comment, error)
}

type pull = gitshelf.PullRequestView

// proposal is a new pull request, in the form that GitHub and Gitea take.
type proposal struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Head  string `json:"head"`
	Base  string `json:"base"`
	Draft bool   `json:"draft,omitempty"`
}

// edit leaves an empty field as it is.
type edit struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
}

type commentBody struct {
	Body string `json:"body"`
}

type comment struct {
	gitshelf.PullRequestComment
	thread thread
}

// thread is where a reply goes. It is zero for a comment that can have none.
type thread struct {
	// id names it on GitHub and GitLab.
	id string
	// Gitea knows it by its place.
	path             string
	newLine, oldLine int
}

// The letters that start a comment's ID, since a forge may number each kind by itself.
const (
	plainComment = "c"
	lineComment  = "l"
	review       = "r"
)

func commentID(kind string, number int64) string { return fmt.Sprint(kind, number) }

// list reads all of a list that is a JSON array.
func list[Item any](ctx context.Context, api forgeapi.Client, path string) ([]Item, error) {
	return listWithin(ctx, api, path, itself[Item])
}

func itself[Item any](page []Item) []Item { return page }

// listWithin fails rather than pass a part for the whole.
func listWithin[Page, Item any](ctx context.Context, api forgeapi.Client, path string, items func(Page) []Item) ([]Item, error) {
	all, more, err := forgeapi.Pages(ctx, api, path, maxPages, items)
	if more {
		return nil, refusal.New(gitshelf.ErrTooLarge, "%s%s lists more than %d items", api.Base, path, len(all)).Fix("use the forge's own pages for this pull request")
	}
	return all, err
}

// escapeSegments keeps the slashes of a branch's name.
func escapeSegments(name string) string { return strings.ReplaceAll(url.PathEscape(name), "%2F", "/") }

// draftPrefix is how GitLab and Gitea, which have no flag to set, know a draft by its title.
type draftPrefix struct {
	written string
	known   *regexp.Regexp
}

func (d draftPrefix) cut(title string) (plain string, draft bool) {
	plain = d.known.ReplaceAllString(title, "")
	return plain, plain != title
}

func (d draftPrefix) on(title string, draft bool) string {
	if plain, _ := d.cut(title); draft && title != "" {
		return d.written + plain
	}
	return title
}
