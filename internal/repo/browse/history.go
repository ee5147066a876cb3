package browse

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Pushed text is cut to these many characters.
const (
	maxLine = 200
	maxBody = 4000
)

// History returns one page of commits. query.Limit is positive.
func (b Browser) History(ctx context.Context, query gitshelf.HistoryQuery) (gitshelf.History, error) {
	start, skip, err := b.historyStart(query)
	if err != nil {
		return gitshelf.History{}, err
	}
	path, err := cleanPath(query.Path)
	if err != nil {
		return gitshelf.History{}, err
	}
	args := []string{"rev-list", fmt.Sprint("--skip=", skip), fmt.Sprint("--max-count=", query.Limit+1), start.String()}
	if query.FirstParent {
		args = append(args, "--first-parent")
	}
	var listed strings.Builder
	if err := b.git(ctx, git.Command{Args: args, Stdout: &listed}, path); err != nil {
		return gitshelf.History{}, err
	}
	history, ids := gitshelf.History{Commits: []gitshelf.Commit{}}, strings.Fields(listed.String())
	if len(ids) > query.Limit {
		// The cursor pins the start, so that later pushes do not shift the pages.
		ids, history.Next = ids[:query.Limit], fmt.Sprintf("%s.%d", start, skip+query.Limit)
	}
	for _, id := range ids {
		commit, err := b.Store.Commit(plumbing.NewHash(id))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return gitshelf.History{}, err
		}
		history.Commits = append(history.Commits, describeFully(commit))
	}
	return history, nil
}

func (b Browser) historyStart(query gitshelf.HistoryQuery) (start odb.ID, skip int, err error) {
	if query.After != "" {
		var skipped string
		query.Ref, skipped, _ = strings.Cut(query.After, ".")
		parsed, err := strconv.ParseUint(skipped, 10, 30)
		skip = int(parsed)
		if err != nil || !plumbing.IsHash(query.Ref) {
			return start, 0, refusal.Invalid("after is malformed").Fix("pass the next of the page before, unchanged")
		}
	}
	start, err = b.Resolve(query.Ref)
	return start, skip, err
}

// Describe returns a commit's id, people and subject.
func Describe(commit *object.Commit) gitshelf.Commit {
	subject, _, _ := strings.Cut(strings.TrimSpace(commit.Message), "\n")
	return gitshelf.Commit{
		ID:        commit.Hash.String(),
		Author:    describeSignature(commit.Author),
		Committer: describeSignature(commit.Committer),
		Subject:   cut(strings.TrimSpace(subject), maxLine),
	}
}

func describeFully(commit *object.Commit) gitshelf.Commit {
	described := Describe(commit)
	_, body, _ := strings.Cut(strings.TrimSpace(commit.Message), "\n")
	described.Body = cut(strings.TrimSpace(body), maxBody)
	for _, parent := range commit.ParentHashes {
		described.Parents = append(described.Parents, parent.String())
	}
	return described
}

func describeSignature(s object.Signature) gitshelf.Signature {
	described := gitshelf.Signature{Name: cut(s.Name, maxLine), Email: cut(s.Email, maxLine)}
	// A commit can claim a year that JSON cannot carry.
	if when := s.When.UTC(); when.Year() > 1 && when.Year() <= 9999 {
		described.Time = when
	}
	return described
}

func cut(text string, characters int) string {
	// Cloned, so that a subject does not keep a whole message alive.
	return strings.Clone(strings.ToValidUTF8(clip.Runes(text, characters), "\uFFFD"))
}

const maxClaims = 4

// Record is a commit with what the journal knows of it.
type Record struct {
	// Commit is what the commit says, which proves nothing.
	gitshelf.Commit
	// Origin is nil when the journal has none.
	Origin *journal.Origin
	// Claims are what the commit says of its maker against its origin.
	Claims []string
}

// Records describes commits.
func (b Browser) Records(ctx context.Context, ids ...odb.ID) ([]Record, error) {
	origins, err := b.Origins.Origins(ctx, b.Project.UID, ids)
	if err != nil {
		return nil, err
	}
	records := make([]Record, len(ids))
	for i, id := range ids {
		commit, err := b.Store.Commit(id)
		if err != nil {
			return nil, err
		}
		records[i].Commit = describeFully(commit)
		if origin, ok := origins[id]; ok {
			records[i].Origin, records[i].Claims = &origin, claims(commit, origin.Actor)
		}
	}
	return records, nil
}

func claims(commit *object.Commit, actor gitshelf.Actor) (found []string) {
	if email := actor.Person.Email; email != "" && !strings.EqualFold(commit.Author.Email, email) {
		author := describeSignature(commit.Author)
		found = append(found, fmt.Sprintf("author %s <%s>", author.Name, author.Email))
	}
	trailers := [][2]string{{"demand", actor.Demand}, {"agent", actor.Agent}, {"token", actor.Token}}
	for line := range strings.Lines(commit.Message) {
		key, value, _ := strings.Cut(line, ":")
		for _, trailer := range trailers {
			if len(found) == maxClaims || !strings.EqualFold(strings.TrimSpace(key), "gitshelf-"+trailer[0]) {
				continue
			}
			value = strings.TrimSpace(value)
			if claim := trailer[0] + " " + cut(value, maxLine); !strings.EqualFold(value, strings.TrimSpace(trailer[1])) && !slices.Contains(found, claim) {
				found = append(found, claim)
			}
		}
	}
	return found
}
