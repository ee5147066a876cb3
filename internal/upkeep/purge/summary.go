package purge

import (
	"maps"
	"slices"

	"github.com/gitshelf/gitshelf"
)

const maxListedPaths = 1000

// Summary is what people are told.
func (r *Rewrite) Summary() gitshelf.Purge {
	summary := gitshelf.Purge{Commits: len(r.RenamedCommits()), Refs: []gitshelf.RefMove{}}
	for _, change := range r.refs {
		if change.Old != change.New {
			summary.Refs = append(summary.Refs, gitshelf.RefMove{Ref: change.Name, Before: change.Old.String(), After: change.New.String()})
		}
	}
	r.search.summarize(&summary, r.Request.Copies)
	return summary
}

func (s *search) summarize(summary *gitshelf.Purge, choice gitshelf.PurgeCopies) {
	paths, copies := map[string]bool{}, map[string]bool{}
	for _, c := range s.contents {
		maps.Copy(paths, c.paths)
		if !c.goes(choice) {
			maps.Copy(copies, c.copies)
			continue
		}
		maps.Copy(paths, c.copies)
		summary.Versions++
		if c.inLFS {
			summary.LFSObjects++
		}
	}
	summary.Truncated = max(len(paths), len(copies)) > maxListedPaths
	summary.Paths = append([]string{}, slices.Sorted(maps.Keys(paths))[:min(len(paths), maxListedPaths)]...)
	summary.Copies = slices.Sorted(maps.Keys(copies))[:min(len(copies), maxListedPaths)]
}
