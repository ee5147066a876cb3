package publish_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestPublish_refusesWhenTheWorkIsElsewhere(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, want string }{
		"another branch":      {`git checkout -qb fix/x; save a 1`, `1 commit on the branch "fix/x"`},
		"after a commit":      {`save b 2; git checkout -qb fix/x; save a 1`, `1 commit on the branch "fix/x"`},
		"a branch left again": {`git checkout -qb fix/x; save a 0; save a 1; git checkout -q $BRANCH`, `2 commits on the branch "fix/x"`},
		"default":             {`cd ../../default; save a 1`, `1 commit on the branch "main"`},
		"detached":            {`git checkout -q --detach; save a 1`, `1 commit on the detached HEAD of`},
		"another worktree":    {`git worktree add -q --detach ../../other; cd ../../other; save a 1`, `app/other"`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, plain)
			w.Run(c.script)
			w.mend(w.refused(w.Slot, gitshelf.ErrConflict, c.want))
			w.expect("the file", w.repo.Git("show", branch+":a"), "1")
			w.expect("left out", strings.Join(w.nothingNew().LeftOut, "\n"), "")
		})
	}
}

func TestPublish_fixTakesOnlyTheAgentsCommitsFromAnotherBase(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, signed)
	w.Run(`save a 1`)
	w.advances()
	w.repo.Commit("main", forgetest.Files{"later": "1"})
	w.fetch()
	w.Run(`cd ../../default; git merge -q origin/main; save b 2; save b 3`)
	w.mend(w.refused(w.Slot, gitshelf.ErrConflict, "2 commits"))
	w.expect("history", w.log("%s"), "Write 1\nWrite 2\nWrite 3")
	w.expect("files", w.Run(`ls`), "README.md\na\nb")
	w.expect("left out", strings.Join(w.nothingNew().LeftOut, "\n"), "")
}

func TestPublish_namesWhatItLeavesOut(t *testing.T) {
	w := newWorld(t, plain)
	w.Run(`git checkout -qb trial; save t 1; git checkout -q $BRANCH; save a 1`)
	want := []string{`1 commit on the branch "trial"`}
	if result := w.advances(); !slices.Equal(result.LeftOut, want) || !strings.Contains(result.Notes[0], want[0]) {
		t.Errorf("result: %+v", result)
	}
	// A push that is repeated gives the same answer.
	if result := w.nothingNew(); !slices.Equal(result.LeftOut, want) {
		t.Errorf("result: %+v", result)
	}
	w.Run(`git checkout -q trial; save t 2; git checkout -q $BRANCH`)
	w.refused(w.Slot, gitshelf.ErrConflict, `2 commits on the branch "trial"`)
}

func TestPublish_refusesInTheMiddleOfARebase(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, plain)
	w.repo.Commit("main", forgetest.Files{"b": "theirs"})
	w.fetch()
	w.Run(`save a 1; save b 2; ! git rebase -q origin/main`)
	fix := w.refused(w.Slot, gitshelf.ErrConflict, "rebase")
	w.Run(`echo both >b; git add b`)
	w.mend(fix)
}
