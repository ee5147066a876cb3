package client

import (
	"context"
	"encoding/base64"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// ReadFile opens a file at ref: a branch, a tag, a commit id, or "" for the
// default branch. The content streams; the caller closes the file.
func (c *Client) ReadFile(ctx context.Context, project, ref, path string) (gitshelf.File, error) {
	r := to(routes.ReadFile, project, path).where(query{"ref": ref})
	// A proxy that compresses drops Content-Length, which is the size.
	r.header.Set("Accept-Encoding", "identity")
	return retry(ctx, func() (gitshelf.File, error) {
		response, err := c.send(ctx, r)
		if err != nil {
			return gitshelf.File{}, err
		}
		commit := response.Header.Get(wire.CommitHeader)
		if commit == "" {
			defer closeBody(response)
			return gitshelf.File{}, c.foreignAnswer(response)
		}
		return gitshelf.File{ReadCloser: response.Body, Commit: commit, Size: response.ContentLength}, nil
	})
}

// ListFiles lists one folder at ref; "" is the root.
func (c *Client) ListFiles(ctx context.Context, project, ref, folder string) (gitshelf.Tree, error) {
	return call[gitshelf.Tree](ctx, c, to(routes.ListFiles, project).where(query{"ref": ref, "path": folder}))
}

// refsPerPage is the most that the server gives. Without a limit it would not page.
const refsPerPage = 1000

// ListRefs returns the visible refs, by name.
func (c *Client) ListRefs(ctx context.Context, project string) ([]gitshelf.Ref, error) {
	return list(ctx, c, to(routes.ListRefs, project).where(query{"limit": number(refsPerPage)}),
		func(page wire.RefList) ([]gitshelf.Ref, string) { return page.Refs, page.Next })
}

// History returns one page of commits, newest first.
func (c *Client) History(ctx context.Context, project string, q gitshelf.HistoryQuery) (gitshelf.History, error) {
	return call[gitshelf.History](ctx, c, to(routes.ListCommits, project).where(query{
		"ref": q.Ref, "path": q.Path, "firstParent": boolean(q.FirstParent), "after": q.After, "limit": number(q.Limit),
	}))
}

// Diff compares two commits.
func (c *Client) Diff(ctx context.Context, project string, q gitshelf.DiffQuery) (gitshelf.Diff, error) {
	return call[gitshelf.Diff](ctx, c, to(routes.Diff, project).where(query{"from": q.From, "to": q.To, "path": q.Path}))
}

// Commit writes files without a clone and returns the push event.
func (c *Client) Commit(ctx context.Context, project string, request gitshelf.CommitRequest) (gitshelf.Event, error) {
	// JSON would replace the stray bytes without a word.
	if !utf8.ValidString(request.Message) {
		return gitshelf.Event{}, refusal.Invalid("the commit message is not UTF-8").Fix("convert it to UTF-8")
	}
	body := wire.CommitRequest{Message: request.Message, Base: request.Base, Branch: request.Branch, Files: []wire.FileEdit{}}
	for _, edit := range request.Files {
		if !utf8.ValidString(edit.Path) {
			return gitshelf.Event{}, refusal.Invalid("the path %q is not UTF-8", edit.Path).
				Fix("rename the file, or push it with git")
		}
		body.Files = append(body.Files, encodeEdit(edit))
	}
	return call[gitshelf.Event](ctx, c, to(routes.Commit, project).keyed(request.IdempotencyKey).with(body))
}

func encodeEdit(edit gitshelf.FileEdit) wire.FileEdit {
	encoded := wire.FileEdit{Path: edit.Path, Delete: edit.Delete}
	if !edit.Delete || len(edit.Content) > 0 {
		encoded.ContentBase64 = new(base64.StdEncoding.EncodeToString(edit.Content))
	}
	return encoded
}

// Search returns one page of a shelf's documents, best first, as of the last push.
func (c *Client) Search(ctx context.Context, project string, q gitshelf.SearchQuery) (gitshelf.SearchResult, error) {
	return call[gitshelf.SearchResult](ctx, c, to(routes.Search, project).where(query{
		"query": q.Text, "path": q.Path, "offset": number(q.Offset), "limit": number(q.Limit),
	}))
}

// Brief assembles a demand's starting package: its own folder, the rules, and
// the best matches that fit. The demand need not be open yet.
func (c *Client) Brief(ctx context.Context, project, demand string, request gitshelf.BriefRequest) (gitshelf.Brief, error) {
	return call[gitshelf.Brief](ctx, c, to(routes.GetBrief, project, demand).where(query{
		"query": request.Query, "budget": number(request.Budget),
	}))
}
