package publish_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// Whatever the agent and others do, a push or its fix publishes the agent's
// last file, loses nobody else's commit, and leaves nothing to push.
func TestPublish_randomHistories(t *testing.T) {
	testbed.Slow(t)
	for seed := range uint64(2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inEachMode(t, nil, func(w *world) { w.wander(rand.New(rand.NewPCG(seed, 0)), 12) })
		})
	}
}

func (w *world) wander(random *rand.Rand, rounds int) {
	var theirs []string
	for round := range rounds {
		for step := range 2 {
			name := fmt.Sprint("file", round, "-", step)
			switch action := random.IntN(8); {
			case action == 0:
				w.repo.Commit("main", forgetest.Files{name: "main"})
			case action == 1 && round > 0:
				theirs = append(theirs, w.repo.Commit(branch, forgetest.Files{name: "theirs"}))
			case action == 2:
				w.Refresh()
				w.Resume()
			case action == 3 && round > 0:
				w.Run(`git commit -q --amend --allow-empty -m ` + name)
			default:
				w.fetch()
				take := []string{"merge --no-edit", "rebase", "reset --hard"}[random.IntN(3)]
				onto := []string{"origin/main", "origin/$BRANCH"}[random.IntN(min(round+1, 2))]
				w.Run(`git ` + take + ` ` + onto)
			}
		}
		name := fmt.Sprint("file", round)
		w.Run(`save ` + name + ` mine`)
		_, err := publish.Publish(w.t.Context(), w.job, w.Slot)
		if err != nil && strings.Contains(err.Error(), needsForce) {
			forced := w.job
			forced.Force = true
			_, err = publish.Publish(w.t.Context(), forced, w.Slot)
		}
		if refusal, ok := errors.AsType[*gitshelf.Error](err); ok && refusal.Code == gitshelf.ErrConflict && len(theirs) > 0 {
			w.mend(refusal.Fix)
		} else {
			check(w.t, err)
		}
		w.sameFiles()
		w.nothingNew()
		w.expect("unpublished", strings.Join(w.Unpublished(), "\n"), "")
		for _, commit := range theirs {
			if !w.kept(commit) {
				w.t.Fatalf("round %d lost %s", round, commit)
			}
		}
		if (w.job.Squash || w.job.SSHSigningKey != nil) && strings.Contains(w.log("%cn"), "Test Author") {
			w.t.Fatalf("round %d pushed a commit as it was", round)
		}
	}
}
