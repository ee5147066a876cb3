package importer

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// refsPerPush is well under the server's default limit.
const refsPerPush = 500

// pushPlain sends every branch and tag, and forces none.
func (t transfer) pushPlain(ctx context.Context) (int, error) {
	refs, err := t.newRefs(ctx)
	if err != nil {
		return 0, err
	}
	var refused error
	for _, batch := range batches(refs, t.defaultBranch(ctx, refs)) {
		refspecs := make([]string, len(batch))
		for i, ref := range batch {
			refspecs[i] = ref + ":" + ref
		}
		// One ref that has diverged does not hold back the rest.
		if err := t.push(ctx, refspecs...); err != nil {
			refused = err
		}
	}
	return len(refs), usergit.Explain(refused, refusal.New(gitshelf.ErrRefused, "%s did not take every ref; none was overwritten", t.project.Name).
		Fix("mend what git says above and run the command again; a ref that differs in the project needs a merge, or a new name in the source"))
}

// batches sends first alone, because the first branch that an empty project
// gets becomes its default.
func batches(refs []string, first string) [][]string {
	i := slices.Index(refs, first)
	if i < 0 {
		return slices.Collect(slices.Chunk(refs, refsPerPush))
	}
	return slices.AppendSeq([][]string{{first}}, slices.Chunk(slices.Concat(refs[:i], refs[i+1:]), refsPerPush))
}

// defaultBranch guesses when the source's HEAD is detached or names no branch.
func (t transfer) defaultBranch(ctx context.Context, refs []string) string {
	head, _ := t.git.Ask(ctx, "symbolic-ref", "HEAD")
	for _, candidate := range []string{head, "refs/heads/main", "refs/heads/master"} {
		if slices.Contains(refs, candidate) {
			return candidate
		}
	}
	return ""
}

// newRefs leaves out what the project has already, or has built upon.
func (t transfer) newRefs(ctx context.Context) ([]string, error) {
	listing, err := t.git.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads/", "refs/tags/")
	if err != nil {
		return nil, err
	}
	present, err := t.projectRefs(ctx)
	if err != nil {
		return nil, err
	}
	fetchBranches := sync.OnceValue(func() error { return t.fetch(ctx, "*") })
	var refs []string
	for line := range strings.Lines(listing) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		theirs := present[name]
		if theirs == id {
			continue
		}
		if theirs != "" && strings.HasPrefix(name, "refs/heads/") {
			if err := fetchBranches(); err != nil {
				return nil, err
			}
			if t.isAncestor(ctx, id, theirs) {
				continue
			}
		}
		refs = append(refs, name)
	}
	return refs, nil
}

// projectRefs returns object ids by ref name.
func (t transfer) projectRefs(ctx context.Context) (map[string]string, error) {
	refs, err := t.server.ListRefs(ctx, t.project.Name)
	ids := make(map[string]string, len(refs))
	for _, ref := range refs {
		ids[ref.Name] = ref.ID
	}
	return ids, err
}
