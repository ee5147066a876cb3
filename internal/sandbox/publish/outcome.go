package publish

import (
	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// Outcome is the result as its event has it. There is also one where the branch has not moved
// since an earlier push, which may have landed unseen. The server drops what it knows.
func (r Result) Outcome(slot string) (_ gitshelf.Outcome, ok bool) {
	return gitshelf.Outcome{Branch: &gitshelf.PublishedBranch{Slot: slot, URL: r.URL, Name: r.Branch, Before: r.Old, Commit: r.New}}, r.isOwn
}

// CheckNotMoved refuses an agent's request once the pushes that dir records have
// left their URL, since another repository may have taken that.
func CheckNotMoved(dir string) error {
	earlier, err := loadRecord(dir)
	if err != nil || earlier.MovedTo == "" {
		return err
	}
	return refusal.New(gitshelf.ErrRefused, "the slot's repository has moved to %s, where only a request from outside follows it", earlier.MovedTo).
		Fix("a person can use: gitshelf workspace pr")
}

// HasMovedTo reports whether the pushes that dir records have followed their repository to this URL.
func HasMovedTo(dir, url string) bool {
	earlier, err := loadRecord(dir)
	return err == nil && url != "" && earlier.MovedTo == url
}
