package policy

import (
	"math"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// checkSupersedes keeps a token from retiring a lesson that it could not delete.
func (j Judge) checkSupersedes(merged odb.ID, change odb.Change) error {
	if j.Caller.Paths == nil || !lesson.Is(change.Path) {
		return nil
	}
	earlier := j.supersededBy(change.Old)
	for _, name := range j.supersededBy(change.New) {
		for _, older := range lesson.Candidates(change.Path, name) {
			if slices.Contains(earlier, name) || !lesson.Is(older) || j.Caller.MayWrite(older) {
				continue
			}
			if entry, err := j.Store.Find(merged, older); err != nil {
				return err
			} else if odb.IsRegular(entry) {
				return refusal.New(gitshelf.ErrForbidden, "this token may write only %s, and %.300q would retire %.300q", listPaths(j.Caller.Paths), change.Path, older).
					Paths(change.Path).Fix("take %.300q out of supersedes in %s, and leave a note for a person to retire it", name, shell.Quote(change.Path))
			}
		}
	}
	return nil
}

// supersededBy returns none for a file that cannot be read, which then retires nothing.
func (j Judge) supersededBy(entry odb.Entry) []string {
	if !odb.IsRegular(entry) {
		return nil
	}
	content, _ := j.Store.Blob(entry.Hash)
	text, _ := document.Text(document.Markdown, content, math.MaxInt)
	matter, _ := lesson.Split(text)
	return matter.Supersedes
}
