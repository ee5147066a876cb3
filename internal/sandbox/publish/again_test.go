package publish_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestPublish_secondPushFastForwards(t *testing.T) {
	inEachMode(t, []mode{plain, signed, squashed}, func(w *world) {
		w.nothingNew()
		w.Run(`save a 1; save a 2; touch draft`)
		first := w.advances()
		if want := map[bool]int{false: 2, true: 1}[w.job.Squash]; first.Commits != want || first.URL != w.repo.URL ||
			first.Signed != (w.job.SSHSigningKey != nil) || !slices.Equal(first.Notes, []string{"left out: 1 uncommitted file"}) {
			w.t.Errorf("result: %+v", first)
		}
		w.Run(`rm draft`)
		w.expect("unpublished", strings.Join(w.Unpublished(), "\n"), "")
		w.nothingNew()

		w.Run(`save a 3`)
		if second := w.advances(); second.Commits != 1 || w.repo.Ref(branch+"^") != first.New {
			w.t.Errorf("result: %+v", second)
		}
	})
}

func TestPublish_afterTheAgentTookThePublishedCommits(t *testing.T) {
	inEachMode(t, nil, func(w *world) {
		w.Run(`save a 1`)
		w.advances()
		for _, take := range []string{`git rebase`, `git merge --no-edit`, `git reset --hard`} {
			w.fetch()
			w.Run(take + ` origin/$BRANCH; save a "$(cat a)1"`)
			if result := w.advances(); result.Commits != 1 {
				w.t.Errorf("after %s: %+v", take, result)
			}
		}
		w.fetch()
		w.Run(`git merge --no-edit origin/$BRANCH`)
		w.nothingNew()
		w.expect("history", w.log("%s"), "Write 1\nWrite 11\nWrite 111\nWrite 1111")
		w.expect("unpublished", strings.Join(w.Unpublished(), "\n"), "")
	})
}

func TestPublish_afterAResume(t *testing.T) {
	inEachMode(t, nil, func(w *world) {
		w.Run(`save a 1`)
		w.advances()
		w.Evict()
		w.Resume()
		w.Run(`save a 2`)
		w.advances()

		w.Evict()
		w.Resume()
		w.Run(`git commit -q --amend -m Reworded`)
		w.replaces()
		w.expect("history", w.log("%s"), "Write 1\nReworded")
	})
}

func TestPublish_resumeFromAStaleCacheLosesNothing(t *testing.T) {
	inEachMode(t, []mode{squashed}, func(w *world) {
		w.Run(`save a 1`)
		w.advances()
		w.Resume()
		if result := w.nothingNew(); len(result.Notes) != 1 || !strings.Contains(result.Notes[0], "lacks") {
			w.t.Errorf("notes: %q", result.Notes)
		}
		w.Run(`save b 2`)
		w.mend(w.refused(w.Slot, gitshelf.ErrConflict, "may not overwrite"))
		w.expect("files", w.Run(`cat a b`), "12")
	})
}

func TestPublish_replacesItsOwnCommits(t *testing.T) {
	inEachMode(t, []mode{signed}, func(w *world) {
		w.Run(`save a 1`)
		w.advances()
		main := w.repo.Commit("main", forgetest.Files{"m": "1"})
		w.fetch()
		w.Run(`git rebase -q origin/main`)
		w.replaces()
		w.expect("the parent", w.repo.Ref(branch+"^"), main)

		w.Run(`save a 2`)
		second := w.advances()
		w.Run(`git reset -q --hard HEAD^`)
		w.job.Force = true
		w.replaces()
		w.expect("the tip", w.repo.Ref(branch), second.Old)
	})
}

func TestPublish_keepsWhatSomeoneElseAdded(t *testing.T) {
	inEachMode(t, []mode{signed}, func(w *world) {
		w.Run(`save a 1`)
		w.advances()
		theirs := w.repo.Commit(branch, forgetest.Files{"theirs": "x"})
		w.nothingNew()
		w.Run(`save a 2; echo draft >README.md`)
		w.mend(w.refused(w.Slot, gitshelf.ErrConflict, "1 commit that the sandbox's lacks, ending at "+theirs[:12]))
		w.expect("files", w.Run(`cat a theirs README.md; git checkout -q .`), "2xdraft")

		w.Run(`save a 3`)
		w.advances()
		w.repo.Commit(branch, forgetest.Files{"theirs": "y"})
		w.Run(`printf 4 >a; git commit -qa --amend -m Amended`)
		w.mend(w.refused(w.Slot, gitshelf.ErrConflict, "may not overwrite"))
		w.expect("files", w.Run(`cat a theirs`), "4y")

		// Their commits are under this sandbox's now, and as safe as before.
		w.Run(`git reset -q --hard origin/main; save b 1`)
		w.mend(w.refused(w.Slot, gitshelf.ErrConflict, "may not overwrite"))
		w.expect("files", w.Run(`ls`), "README.md\na\nb\ntheirs")
	})
}

func TestPublish_continuesABranch(t *testing.T) {
	inEachMode(t, nil, func(w *world) {
		before := w.repo.Commit(branch, forgetest.Files{"before": "1"})
		// That another branch has the commit does not make it free to drop.
		w.repo.Git("branch", "copy", before)
		w.Refresh()
		w.Resume()
		w.Run(`save a 1`)
		w.advances()
		w.Run(`git commit -q --amend -m Reworded`)
		w.replaces()
		w.expect("the parent", w.repo.Ref(branch+"^"), before)

		w.Run(`git reset -q --hard origin/main; save b 1`)
		w.mend(w.refused(w.Slot, gitshelf.ErrConflict, "may not overwrite"))
		w.expect("files", w.Run(`ls`), "README.md\na\nb\nbefore")
	})
}

func TestPublish_mergeOfTheBase(t *testing.T) {
	inEachMode(t, []mode{squashed}, func(w *world) {
		w.Run(`save a 1`)
		first := w.advances()
		main := w.repo.Commit("main", forgetest.Files{"m": "1"})
		w.fetch()
		w.Run(`git merge -q --no-edit origin/main`)
		w.advances()
		w.expect("parents", w.repo.Git("log", "-1", "--format=%P", branch), first.New+" "+main)
	})
}

func TestPublish_afterTheBranchWasMergedAndDeleted(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, signed)
	w.Run(`save a 1`)
	first := w.advances()
	w.repo.Git("update-ref", "refs/heads/main", first.New)
	w.repo.Git("branch", "-D", branch)
	w.nothingNew()
	w.Run(`save a 2`)
	w.advances()
	w.expect("history", w.log("%s %P"), "Write 2 "+first.New)
}

func TestPublish_nothingNewOnAnotherBase(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, signed)
	release := w.repo.Commit("release", forgetest.Files{"r": "1"})
	w.repo.Git("tag", "-am", "Release", "v1", release)
	w.fetch()
	w.Run(`git reset -q --hard v1`)
	for _, w.job.Base = range []string{"release", "v1", "refs/tags/v1", release[:10]} {
		w.nothingNew()
	}
	w.job.Base = ""
	w.expect("the tip", w.advances().New, release)
}

func TestPublish_toAnEmptyRepository(t *testing.T) {
	inEachMode(t, []mode{plain}, func(w *world) {
		w.attach(w.forge.EmptyRepo("acme/empty"))
		w.Run(`save a 1`)
		w.advances()
	})
}

func TestPublish_branchWithUnrelatedHistory(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, plain)
	w.repo.Commit(branch, forgetest.Files{"theirs": "1"})
	w.Run(`git update-ref -d HEAD; save a 1`)
	w.mend(w.refused(w.Slot, gitshelf.ErrConflict, "may not overwrite"))
}

func TestPublish_branchNamedLikeADescribedCommit(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, plain)
	w.job.Branch = "backport-v1-2-g" + w.repo.Ref("main")[:8]
	tip := w.Run(`save a 1; git rev-parse HEAD`)
	_, err := publish.Publish(t.Context(), w.job, w.Slot)
	check(t, err)
	w.expect("the branch", w.repo.Ref(w.job.Branch), tip)
}

func TestPublish_fromABrokenWorktree(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, plain)
	w.Run(`save a 1; echo broken >"$(git rev-parse --git-path index)"`)
	if notes := w.advances().Notes; len(notes) != 1 || !strings.Contains(notes[0], "git status fails") {
		t.Errorf("notes: %q", notes)
	}
}

func TestPublish_branchThatOnlyTheCacheStillHas(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, signed)
	w.Run(`save a 1`)
	w.advances()
	w.Refresh()
	w.repo.Git("branch", "-D", branch)
	w.Run(`save a 2`)
	w.repo.Commit("agent", forgetest.Files{"in": "the way"})
	w.refused(w.Slot, gitshelf.ErrRefused, "refs/heads/agent")
	w.repo.Git("branch", "-D", "agent")
	w.advances()
}

func TestPublish_saysWhenTheAgentIsElsewhere(t *testing.T) {
	w := newWorld(t, plain)
	w.Run(`git checkout -qb side`)
	if notes := w.nothingNew().Notes; len(notes) != 1 || !strings.Contains(notes[0], "not checked out") {
		t.Errorf("notes: %q", notes)
	}
}

func TestPublish_fixMergesIntoTheBranchWhenTheAgentIsElsewhere(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, plain)
	w.repo.Commit(branch, forgetest.Files{"theirs": "1"})
	side := w.Run(`save a 1; git checkout -qb side; git rev-parse HEAD`)
	w.mend(w.refused(w.Slot, gitshelf.ErrConflict, "may not overwrite"))
	w.expect("the other branch", w.Run(`git rev-parse side`), side)
}
