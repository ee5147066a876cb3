package push

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/manifest"
)

// itemTrailer names, in a commit's message, the item whose conflict it decides.
const itemTrailer = "Gitshelf-Attention"

// sequel is a landing by the writer of a kept commit that does not contain that
// commit. It decides the conflict only on evidence: in doubt the item stays, since
// nothing else leads to the kept text.
type sequel struct {
	*decision
	item       journal.AttentionItem
	kept, base *odb.Node
	landing    policy.Landing
	// landed is the landing's tree.
	landed odb.ID
}

// undecided returns the item's outstanding paths that are still so after the landing.
func (s *decision) undecided(item journal.AttentionItem, kept *odb.Node, l policy.Landing, landed odb.ID) ([]string, error) {
	bases := s.store.Bases(l.OldTip, kept)
	if len(bases) == 0 {
		return item.Outstanding, nil
	}
	return sequel{decision: s, item: item, kept: kept, base: bases[0], landing: l, landed: landed}.outstanding()
}

func (s sequel) outstanding() ([]string, error) {
	item := s.item
	pushed, err := s.read(s.landing.Gained.Commits)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(pushed, s.namesItem) {
		return nil, nil
	}
	if item.Key == setAside {
		// The checkout went on without that work, so its later edits are not made in answer to it.
		if all, err := s.completesWork(); err != nil || all {
			return nil, err
		}
		return item.Outstanding, nil
	}
	unanswered, err := s.notMadeAgain(pushed)
	if err != nil || len(unanswered) == 0 {
		return nil, err
	}
	var outstanding []string
	for _, path := range item.Outstanding {
		decided, err := s.decides(path, unanswered)
		if err != nil {
			return nil, err
		}
		if !decided {
			outstanding = append(outstanding, path)
		}
	}
	return outstanding, nil
}

// readCommit is a commit with its place in history.
type readCommit struct {
	*object.Commit
	node *odb.Node
}

func (s sequel) read(nodes []*odb.Node) ([]readCommit, error) {
	commits := make([]readCommit, len(nodes))
	for i, node := range nodes {
		commit, err := s.store.Commit(node.ID)
		if err != nil {
			return nil, err
		}
		commits[i] = readCommit{commit, node}
	}
	return commits, nil
}

func (s sequel) namesItem(commit readCommit) bool {
	for line := range strings.Lines(commit.Message) {
		key, value, _ := strings.Cut(line, ":")
		if strings.EqualFold(key, itemTrailer) && strings.TrimSpace(value) == s.item.ID {
			return true
		}
	}
	return false
}

// notMadeAgain returns the kept commits that none of the pushed ones replaces.
func (s sequel) notMadeAgain(pushed []readCommit) ([]*odb.Node, error) {
	kept, err := s.read(s.store.Gained([]*odb.Node{s.kept}, []*odb.Node{s.landing.OldTip, s.landing.Gained.Tip}))
	if err != nil {
		return nil, err
	}
	byMessage := map[string][]readCommit{}
	for _, commit := range pushed {
		message := strings.TrimSpace(commit.Message)
		byMessage[message] = append(byMessage[message], commit)
	}
	var left []*odb.Node
	for _, old := range kept {
		message := strings.TrimSpace(old.Message)
		var replaced bool
		for i, commit := range byMessage[message] {
			if replaced, err = s.replaces(commit, old); err != nil {
				return nil, err
			}
			if replaced {
				byMessage[message] = slices.Delete(byMessage[message], i, i+1)
				break
			}
		}
		if !replaced {
			left = append(left, old.node)
		}
	}
	return left, nil
}

// replaces reports whether a commit is an old one with the same message, made
// again by a writer who has met the conflict.
func (s sequel) replaces(commit, old readCommit) (bool, error) {
	// It changes nothing when the writer has chosen main's side of everything.
	if parent := commit.node.FirstParent(); parent != nil && len(commit.node.Parents) == 1 && parent.Tree == commit.node.Tree {
		return true, nil
	}
	// A rebase, a cherry-pick and an amend keep the author's time, and set a new committer's time.
	if commit.Author.Email != old.Author.Email || !commit.Author.When.Equal(old.Author.When) {
		return false, nil
	}
	if !commit.Committer.When.Equal(old.Committer.When) {
		return true, nil
	}
	// Within one second, only a change that both make tells it from a new commit.
	made := map[odb.Change]bool{}
	err := s.store.Introduced(old.node, func(change odb.Change) error {
		made[change] = !change.IsFolder()
		return nil
	})
	if err != nil {
		return false, err
	}
	var shared bool
	err = s.store.Introduced(commit.node, func(change odb.Change) error {
		shared = shared || made[change]
		return nil
	})
	return shared, err
}

// decides reports whether the conflict in one path is over. Unanswered are the
// kept commits that were not made again.
func (s sequel) decides(path string, unanswered []*odb.Node) (bool, error) {
	v, now, err := s.versionsOf(path)
	if err != nil {
		return false, err
	}
	if v.base == v.kept {
		// Main renamed the file to this path, and the kept change is under the old name.
		return s.landedUnderAnotherName(v.main, now)
	}
	if waits, err := s.anyChanges(unanswered, path); err != nil || !waits {
		return true, err
	}
	if landed, err := s.bringsChange(v, now); err != nil || landed {
		return landed, err
	}
	if !s.wasToldOf(s.item) {
		// Another thread of the demand edits main's lines without knowing of the conflict.
		return false, nil
	}
	return s.overwrites(v, now)
}

// versionsOf returns a path's versions before the landing, and what it holds after it.
func (s sequel) versionsOf(path string) (v versions, now odb.Entry, err error) {
	var entries [4]odb.Entry
	for i, tree := range []odb.ID{s.base.Tree, s.landing.OldTip.Tree, s.kept.Tree, s.landed} {
		if entries[i], err = s.fileAt(tree, path); err != nil {
			return v, now, err
		}
	}
	return versions{base: entries[0], main: entries[1], kept: entries[2]}, entries[3], nil
}

func (s sequel) anyChanges(commits []*odb.Node, path string) (changes bool, _ error) {
	for _, commit := range commits {
		err := s.store.Introduced(commit, func(change odb.Change) error {
			changes = changes || change.Path == path
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return changes, nil
}

// hasChange reports whether a file has all that going from base to kept adds, and nothing that it removes.
func (s sequel) hasChange(file, base, kept odb.Entry) (bool, error) {
	if file == kept || !file.Mode.IsFile() || !kept.Mode.IsFile() {
		return file == kept, nil
	}
	added, removed, err := passagesChanged(s.store, base, kept)
	if err != nil || len(added)+len(removed) == 0 {
		return false, err
	}
	has, err := passagesAt(s.store, file)
	return has.sharedWith(added) == len(added) && has.sharedWith(removed) == 0, err
}

// bringsChange reports whether the landing is what gives a file the kept change. Main may
// seem to have it all along, as when it has reworded a line that the kept commit removes.
func (s sequel) bringsChange(v versions, now odb.Entry) (bool, error) {
	if now == v.kept {
		return true, nil
	}
	if had, err := s.hasChange(v.main, v.base, v.kept); err != nil || had {
		return false, err
	}
	return s.hasChange(now, v.base, v.kept)
}

// eachChange visits the files that the kept commit changes, with what a tree has at their paths.
func (s sequel) eachChange(tree odb.ID, visit func(change odb.Change, now odb.Entry) error) error {
	return s.store.Diff(s.base.Tree, s.kept.Tree, func(change odb.Change) error {
		if change.IsFolder() || manifest.IsManifest(change.Path) {
			return nil
		}
		now, err := s.fileAt(tree, change.Path)
		if err != nil {
			return err
		}
		return visit(change, now)
	})
}

// completesWork reports whether the landing brings the last of the kept commit's changes.
func (s sequel) completesWork() (bool, error) {
	if had, err := s.hasAll(s.landing.OldTip.Tree); err != nil || had {
		return false, err
	}
	return s.hasAll(s.landed)
}

func (s sequel) hasAll(tree odb.ID) (bool, error) {
	err := s.eachChange(tree, func(change odb.Change, now odb.Entry) error {
		landed, err := s.hasChange(now, unnamed(change.Old), unnamed(change.New))
		if err == nil && !landed {
			return odb.ErrStop
		}
		return err
	})
	if errors.Is(err, odb.ErrStop) {
		return false, nil
	}
	return err == nil, err
}

// landedUnderAnotherName reports whether the landing gives a file the kept change to a path that is gone.
func (s sequel) landedUnderAnotherName(before, file odb.Entry) (landed bool, _ error) {
	err := s.eachChange(s.landed, func(change odb.Change, now odb.Entry) (err error) {
		if !landed && !change.Added() && !now.Mode.IsFile() {
			landed, err = s.bringsChange(versions{base: unnamed(change.Old), main: before, kept: unnamed(change.New)}, file)
		}
		return err
	})
	return landed, err
}

// overwrites reports whether the landing changes main's own lines in each hunk that
// conflicts, or replaces a file that has no hunks. A line added beside them decides nothing.
func (s sequel) overwrites(v versions, now odb.Entry) (bool, error) {
	if now == v.main || !v.main.Mode.IsFile() || !v.kept.Mode.IsFile() {
		return false, nil
	}
	h, err := v.hunks(s.store)
	if err != nil || h == nil {
		return true, err
	}
	_, removed, err := passagesChanged(s.store, v.main, now)
	if err != nil {
		return false, err
	}
	conflicts := slices.DeleteFunc(h.regions, func(region linediff.Region) bool { return !region.Conflict })
	untouched := func(region linediff.Region) bool { return !slices.ContainsFunc(region.Ours, removed.hasLine) }
	return len(conflicts) > 0 && !slices.ContainsFunc(conflicts, untouched), nil
}
