package publish_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
)

// pushNaming pushes with a config that names another repository for the slot.
func (w *world) pushNaming(repo *forgetest.Repo) (publish.Result, error) {
	return publish.Follow(w.t.Context(), w.job.Dir, w.job.URL, repo.URL, w.Slot, func(url string) (publish.Job, error) {
		job := w.job
		job.URL = url
		return job, nil
	})
}

func TestFollow_afterARename(t *testing.T) {
	w := newWorld(t, signed)
	w.Run(`save a 1`)
	first := w.advances()
	renamed := w.repo.CopyTo("acme/renamed")

	// While the sandbox's own repository answers, the other is only a fork.
	result, err := w.pushNaming(renamed)
	if check(t, err); result.URL != w.repo.URL || renamed.Requests() > 0 || !strings.Contains(result.Notes[0], renamed.URL) {
		t.Fatalf("result: %+v", result)
	}

	w.repo.RedirectTo(renamed.URL)
	w.Run(`save a 2`)
	w.refused(w.Slot, gitshelf.ErrRefused, "app: "+renamed.URL)
	other := w.forge.Repo("acme/other")
	if _, err := w.pushNaming(other); !errors.Is(err, gitshelf.ErrRefused) || !strings.Contains(err.Error(), "no history") || other.Ref(branch) != "" {
		t.Fatalf("a push to an unrelated repository gave: %v", err)
	}
	result, err = w.pushNaming(renamed)
	if check(t, err); result.URL != renamed.URL || renamed.Ref(branch+"^") != first.New {
		t.Fatalf("result: %+v", result)
	}

	// Another repository takes the old name.
	w.repo.RedirectTo("")
	w.Run(`git commit -q --amend -m Reworded`)
	result, err = w.pushNaming(renamed)
	if check(t, err); !result.Forced || renamed.Ref(branch) != result.New || w.repo.Ref(branch) != first.New {
		t.Fatalf("result: %+v", result)
	}

	// The cache cannot bring a reviewer's commit now, and the fix must not need it to.
	review := renamed.Commit(branch, forgetest.Files{"review": "1"})
	w.Run(`save b 3`)
	_, err = w.pushNaming(renamed)
	refusal, ok := errors.AsType[*gitshelf.Error](err)
	if !ok || refusal.Code != gitshelf.ErrConflict {
		t.Fatalf("a push over a reviewer's commit gave: %v", err)
	}
	asReader := strings.NewReplacer("gitshelf workspace exec box -- ", "", renamed.URL, "file://"+renamed.Dir)
	commands := strings.Split(asReader.Replace(refusal.Fix), "\n  ")
	w.In(w.Spec.Work, strings.Join(commands[1:len(commands)-1], "\n"))
	_, err = w.pushNaming(renamed)
	check(t, err)
	w.expect("commits lost", renamed.Git("rev-list", branch+".."+review), "")
	w.expect("the new file", renamed.Git("show", branch+":b"), "3")
}
