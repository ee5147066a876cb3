package publish

import "github.com/gitshelf/gitshelf"

// Outcome is the result as its event has it. There is none unless the branch moved.
func (r Result) Outcome(slot string) (_ gitshelf.Outcome, moved bool) {
	return gitshelf.Outcome{Branch: &gitshelf.PublishedBranch{Slot: slot, URL: r.URL, Name: r.Branch, Before: r.Old, Commit: r.New}}, r.Old != r.New
}

// HasMovedTo reports whether the pushes that dir records have followed their repository to this URL.
func HasMovedTo(dir, url string) bool {
	earlier, err := loadRecord(dir)
	return err == nil && url != "" && earlier.MovedTo == url
}
