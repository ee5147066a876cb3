package push

import (
	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// An event that would list more commits keeps the newest, and says so.
const (
	commitsPerEvent = 1000
	commitsPerWrite = 5000
)

// describeUpdate makes the event of an ordinary ref. Either commit may be nil.
func (s *decision) describeUpdate(before, after *odb.Node) (gitshelf.Event, error) {
	switch {
	case after == nil:
		return s.describe(nil, odb.ID{}, odb.ID{})
	case before != nil:
		return s.describe(odb.Exclusive([]*odb.Node{after}, []*odb.Node{before}), before.Tree, after.Tree)
	case s.commitBudget == 0 && s.pathBudget < 0 && s.fresh[after.ID]:
		event, err := s.describe(nil, odb.ID{}, odb.ID{})
		event.Truncated = true
		return event, err
	}
	// A new ref is compared with the commit where it leaves known history.
	from := after
	for from != nil && s.fresh[from.ID] {
		from = from.FirstParent()
	}
	var fromTree odb.ID
	if from != nil {
		fromTree = from.Tree
	}
	commits := after.Within(s.fresh, min(commitsPerEvent, s.commitBudget)+1)
	return s.describe(commits, fromTree, after.Tree)
}

func (s *decision) describe(commits []*odb.Node, fromTree, toTree odb.ID) (gitshelf.Event, error) {
	listed := commits[max(len(commits)-min(commitsPerEvent, s.commitBudget), 0):]
	s.commitBudget -= len(listed)
	event := gitshelf.Event{Type: gitshelf.EventPush, Options: s.request.Options, Commits: make([]gitshelf.Commit, len(listed))}
	for i, node := range listed {
		commit, err := s.store.Commit(node.ID)
		if err != nil {
			return event, err
		}
		event.Commits[i] = browse.Describe(commit)
		event.Commits[i].Flagged = s.judge.IsForeign(commit.Author.Email)
	}
	paths, whole, err := browse.ChangedPaths(s.store, fromTree, toTree, &s.pathBudget, func(path string) bool {
		return s.draft.Project.Kind != gitshelf.KindShelf || !manifest.IsManifest(path)
	})
	event.Paths, event.Truncated = paths, !whole || len(listed) < len(commits)
	return event, err
}
