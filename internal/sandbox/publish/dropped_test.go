package publish_test

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const needsForce = "gitshelf workspace push box --slot app --force"

// publishedTwo publishes two commits, and returns the last. Then main moves on.
func (w *world) publishedTwo() string {
	tip := w.Run(`save a 1; save b 2; git rev-parse HEAD`)
	w.advances()
	w.repo.Commit("main", forgetest.Files{"m": "1"})
	w.fetch()
	return tip
}

func TestPublish_droppingNeedsForce(t *testing.T) {
	inEachMode(t, []mode{plain}, func(w *world) {
		tip := w.publishedTwo()
		for _, drop := range []string{
			`git reset -q --hard HEAD^`,
			`git reset -q --hard HEAD^; save c 3`,
			`git rebase -q --onto origin/main HEAD^`,
			`git reset -q --hard origin/main; save c 3`,
			`git commit -q --amend -m Reworded; git checkout -q -B $BRANCH origin/main`,
		} {
			w.t.Log(drop)
			w.Run(`git reset -q --hard ` + tip + `; ` + drop)
			w.refused(w.Slot, gitshelf.ErrConflict, needsForce)
		}
		w.mend(w.refused(w.Slot, gitshelf.ErrConflict, `2 published commits`))
		w.expect("files", w.Run(`cat a b`), "12")

		w.Run(`git reset -q --hard origin/main`)
		w.refused(w.Slot, gitshelf.ErrConflict, needsForce)
		w.job.Force = true
		w.replaces()
		w.expect("the tip", w.repo.Ref(branch), w.repo.Ref("main"))
	})
}

func TestPublish_rewritingNeedsNoForce(t *testing.T) {
	inEachMode(t, []mode{signed}, func(w *world) {
		w.publishedTwo()
		rewrites := []string{
			`git rm -q b; echo other >c; git add c; git commit -q --amend --reset-author -m 'Another way'`,
			`echo again >c; git commit -qa --amend -m 'A third way'; git rebase -q origin/main`,
			`git reset -q --soft origin/main; echo more >>c; git commit -qam Combined --date=2001-01-01`,
			`git reset -q origin/main; git add a; git commit -qm One; git add c; git commit -qm Two`,
		}
		for _, rewrite := range rewrites {
			w.t.Log(rewrite)
			w.Run(rewrite)
			w.replaces()
		}
		// One commit conflicts, and main has taken the other.
		w.repo.Commit("main", forgetest.Files{"a": "theirs", "c": "again\nmore\n"})
		w.fetch()
		w.Run(`git rebase -q origin/main || { echo both >a; git add a; git rebase --continue; }`)
		w.replaces()
	})
}

func TestPublish_forceKeepsWhatSomeoneElseAdded(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, signed)
	w.publishedTwo()
	w.repo.Commit(branch, forgetest.Files{"theirs": "1"})
	w.Run(`git reset -q --hard origin/main; save c 3`)
	w.job.Force = true
	w.refused(w.Slot, gitshelf.ErrConflict, "may not overwrite")
	// The fix must not drop the published files by way of a merge either.
	w.job.Force = false
	w.mend(w.refused(w.Slot, gitshelf.ErrConflict, "may not overwrite"))
	w.expect("files", w.Run(`cat a b c theirs`), "1231")
}

// squashMerge does what a forge's button does.
func (w *world) squashMerge() {
	tree := w.repo.Git("merge-tree", "--write-tree", "main", branch)
	w.repo.Git("update-ref", "refs/heads/main", w.repo.Git("commit-tree", "-p", "main", "-m", "Squashed", tree))
	w.repo.Git("branch", "-D", branch)
}

func TestPublish_afterASquashMerge(t *testing.T) {
	inEachMode(t, []mode{signed}, func(w *world) {
		w.Run(`save a 1`)
		w.advances()
		review := w.repo.Commit(branch, forgetest.Files{"review": "1"})
		w.fetch()
		w.Run(`git merge -q --no-edit origin/$BRANCH`)
		w.squashMerge()
		for _, step := range []string{`true`, `git merge -q --no-edit origin/main`, `git commit -q --allow-empty -m Nothing`} {
			w.Run(step)
			if result := w.nothingNew(); result.New != "" || !strings.Contains(strings.Join(result.Notes, "\n"), "was deleted") {
				w.t.Fatalf("after %s: %+v", step, result)
			}
			w.fetch()
		}
		w.expect("unpublished", strings.Join(w.Unpublished(), "\n"), "")

		w.Run(`save b 2`)
		if w.advances(); !w.kept(review) || strings.Contains(w.log("%an, %cn"), "Upstream Author, Test Bot") {
			w.t.Errorf("the reviewer's commit was made again:\n%s", w.log("%an, %cn: %s"))
		}
	})
}

func TestPublish_afterASquashMergeThatChangedTheWork(t *testing.T) {
	inEachMode(t, nil, func(w *world) {
		w.Run(`save a 1`)
		w.advances()
		w.repo.Commit(branch, forgetest.Files{"a": "suggested"})
		w.squashMerge()
		w.expect("the branch", w.nothingNew().New, "")
	})
}

func TestPublish_continuedBranchThatWasDeleted(t *testing.T) {
	inEachMode(t, nil, func(w *world) {
		theirs := w.repo.Commit(branch, forgetest.Files{"theirs": "1"})
		w.Refresh()
		w.Resume()
		w.squashMerge()
		w.expect("the branch", w.nothingNew().New, "")
		w.Run(`save a 1`)
		w.advances()
		w.expect("the parent", w.repo.Ref(branch+"^"), theirs)
	})
}

func TestPublish_branchDeletedUnmergedComesBackByForce(t *testing.T) {
	inEachMode(t, nil, func(w *world) {
		w.Run(`save a 1`)
		w.advances()
		w.repo.Git("branch", "-D", branch)
		w.refused(w.Slot, gitshelf.ErrConflict, needsForce)
		w.job.Force = true
		w.advances()
	})
}

func TestPublish_droppingFromTheBaseItselfNeedsForce(t *testing.T) {
	inEachMode(t, nil, func(w *world) {
		w.job.Base = branch
		w.Run(`save a 1; save b 2`)
		w.advances()
		w.Run(`git commit -q --amend -m Reworded`)
		w.replaces()
		w.Run(`git reset -q --hard origin/main`)
		w.refused(w.Slot, gitshelf.ErrConflict, needsForce)
	})
}
