package browse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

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
