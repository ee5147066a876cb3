package push

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf/internal/push/merge"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// A commit that was made by amending, squashing or resetting landed commits does not have them as
// ancestors. A plain merge therefore keeps what the writer took out of them, and adds their other
// changes a second time, even if someone has undone those since. What the writer meant is the
// difference from the commit that they had before, so that commit is the right merge base.

// rewrite is a push that takes the place of a commit that main has.
type rewrite struct {
	tip, pushed, replaced *odb.Node
	// bases are those of the plain merge.
	bases []*odb.Node
	proof proof
	// amended is the writer's own commit that the push resembles, or nil.
	amended *odb.Node
}

// dropped returns the commits that the writer had, and that the push leaves out.
func (r rewrite) dropped() []*odb.Node {
	return odb.Exclusive([]*odb.Node{r.replaced}, []*odb.Node{r.pushed})
}

// proof is how the server knows of a rewrite.
type proof int

const (
	// resemblance may be a coincidence, so it is enough to refuse a push but never to change its merge.
	resemblance proof = iota
	// pulledManifest means that the push holds a manifest of the replaced commit, which only a pull gives.
	pulledManifest
	// declared means that the clone said so.
	declared
)

// mergeRewrite returns the merge that the writer meant and the paths where that differs from the
// plain one, or a refusal if the meaning is in doubt.
func (s *decision) mergeRewrite(ctx context.Context, r rewrite, review *review, plain merge.Result) (merge.Result, []string, error) {
	meant, err := s.mergeAsSuccessor(ctx, r)
	if err == nil {
		meant, err = review.holdRewrite(ctx, r, meant)
	}
	if err != nil {
		return meant, nil, err
	}
	paths, err := s.differences(plain, meant)
	if err != nil || len(paths) == 0 {
		return plain, nil, err
	}
	// A kept commit is merged by its ancestors alone, so a conflict needs the history put right first.
	if len(meant.Conflicts) == 0 {
		if isPlain, err := s.isPlainlyMeant(ctx, r); isPlain || err != nil {
			return meant, paths, err
		}
	}
	return meant, nil, s.refuseRewrite(r, paths)
}

// mergeAsSuccessor merges the pushed files as if their commit had the replaced one as a parent.
func (s *decision) mergeAsSuccessor(ctx context.Context, r rewrite) (merge.Result, error) {
	server := serverSignature(s.draft.Now)
	id, err := s.store.PutCommit(&object.Commit{
		Author: server, Committer: server, Message: "Rewrite\n",
		TreeHash: r.pushed.Tree, ParentHashes: []odb.ID{r.pushed.ID, r.replaced.ID},
	})
	if err != nil {
		return merge.Result{}, err
	}
	successor, err := s.store.Node(ctx, id)
	if err != nil {
		return merge.Result{}, err
	}
	return s.merge(ctx, r.tip, successor, odb.MergeBases(r.tip, successor))
}

// isPlainlyMeant reports whether the push undoes nothing, or only commits that its own clone pushed.
func (s *decision) isPlainlyMeant(ctx context.Context, r rewrite) (bool, error) {
	if r.proof == resemblance {
		return false, nil
	}
	// Other writers' commits reach a clone through landings, which are main's first parents.
	if r.proof == declared && !slices.ContainsFunc(r.dropped(), r.tip.HasFirstAncestor) {
		return true, nil
	}
	return s.holdsAllOf(ctx, r.pushed, r.replaced)
}

// holdsAllOf reports whether merging other into commit would change none of its files.
func (s *decision) holdsAllOf(ctx context.Context, commit, other *odb.Node) (bool, error) {
	merged, err := s.merge(ctx, commit, other, odb.MergeBases(commit, other))
	if err != nil || len(merged.Conflicts) > 0 {
		return false, err
	}
	changed, err := s.changedDocuments(commit.Tree, merged.Tree)
	return len(changed) == 0, err
}

// differences lists the paths for which two merges have different results or different conflicts.
func (s *decision) differences(a, b merge.Result) ([]string, error) {
	changed, err := s.changedDocuments(a.Files(), b.Files())
	differs := map[string]bool{}
	for _, path := range changed {
		differs[path] = true
	}
	// Conflict markers name the commits, so the same conflict is told by its stages.
	for _, path := range slices.Concat(a.Conflicts, b.Conflicts) {
		if a.Stages[path] == b.Stages[path] {
			delete(differs, path)
		} else {
			differs[path] = true
		}
	}
	return slices.Sorted(maps.Keys(differs)), err
}

// changedDocuments lists the files that differ between two trees, except manifests.
func (s *decision) changedDocuments(from, to odb.ID) (paths []string, _ error) {
	err := s.store.Diff(from, to, func(change odb.Change) error {
		if !change.IsFolder() && !manifest.IsManifest(change.Path) {
			paths = append(paths, change.Path)
		}
		return nil
	})
	return paths, err
}

func (s *decision) refuseRewrite(r rewrite, paths []string) error {
	described, err := s.describeRewrite(r)
	if err != nil {
		return err
	}
	described.Paths = paths
	return s.judge.RefuseRewrittenCommits(described)
}

// describeRewrite finds the other writers' landings that a reset dropped. A squash keeps the changes
// of the landings that it spans, so the search ends at the first whose changes the push has.
func (s *decision) describeRewrite(r rewrite) (policy.Rewrite, error) {
	described := policy.Rewrite{Replaced: r.replaced.ID, OnlyLost: true}
	if r.proof == resemblance {
		described.Resembles = cmp.Or(r.amended, r.replaced).ID
	}
	dropped := map[odb.ID]bool{}
	for _, commit := range r.dropped() {
		dropped[commit.ID] = true
	}
	for landing := range landingsSince(r.tip, r.bases) {
		if !dropped[landing.ID] && !dropped[landing.Parents[1].ID] {
			continue
		}
		by, err := s.landedBy(landing)
		if err != nil {
			return described, err
		}
		// The pusher never pulled a landing that is not dropped, so its commit was made in that clone.
		if by.sameWriter || !dropped[landing.ID] {
			described.OnlyLost = false
			continue
		}
		carried, err := s.carriesChangeOf(r, landing)
		if err != nil {
			return described, err
		}
		if carried {
			described.OnlyLost = false
			break
		}
		described.Lost = append(described.Lost, landing.ID)
	}
	slices.Reverse(described.Lost)
	described.OnlyLost = described.OnlyLost && len(described.Lost) > 0
	return described, nil
}

// carriesChangeOf reports whether the push changes a document to what the landing made of it.
func (s *decision) carriesChangeOf(r rewrite, landing *odb.Node) (bool, error) {
	paths, err := s.changedDocuments(landing.Parents[0].Tree, landing.Tree)
	if err != nil {
		return false, err
	}
	for _, path := range paths {
		var entries [3]odb.Entry
		for i, commit := range []*odb.Node{r.pushed, landing, r.bases[0]} {
			if entries[i], err = s.store.Find(commit.Tree, path); err != nil {
				return false, err
			}
		}
		if pushed, landed, base := entries[0], entries[1], entries[2]; pushed == landed && pushed != base {
			return true, nil
		}
	}
	return false, nil
}

// checkRewind refuses a push that has no new commit and drops some of the writer's own.
func (s *decision) checkRewind(r rewrite) error {
	described, err := s.describeRewrite(r)
	if err != nil || described.OnlyLost {
		return err
	}
	described.Paths, err = s.changedDocuments(r.replaced.Tree, r.pushed.Tree)
	if err != nil || len(described.Paths) == 0 {
		return err
	}
	return s.judge.RefuseRewrittenCommits(described)
}

func rewriteNote(r rewrite, paths []string) string {
	return fmt.Sprintf("note: this push rewrites %.12s, which had landed, so the rewrite decides %s. "+
		"The old commit stays in main's history", r.replaced.ID, policy.ListPaths(paths))
}
