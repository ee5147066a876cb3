package catalog

import (
	"fmt"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/base/shell"
)

const (
	// maxNotes keeps an import from flooding the terminal, and maxChecked from waiting.
	maxNotes   = 10
	maxChecked = 200
)

// Notes tells the writer of a landing which of its lessons are near copies, and which will not do what they say.
func (c *Catalog) Notes(changes []gitshelf.PathChange) (notes []string) {
	// Of two copies in one landing, the first is taken for the original.
	later := map[*Lesson]bool{}
	for _, change := range changes {
		later[c.Find(change.Path)] = change.Change == gitshelf.ChangeAdded
	}
	for _, change := range changes[:min(len(changes), maxChecked)] {
		l := c.Find(change.Path)
		if l == nil {
			continue
		}
		if successor := c.Successor(l.Path); successor != nil {
			notes = append(notes, fmt.Sprintf("note: %.300q is superseded by %.300q, so briefs and search leave it out. "+
				"Put your text there, or under another name", l.Path, successor.Path))
		} else if later[l] {
			if original := c.original(l, later); original != nil {
				notes = append(notes, fmt.Sprintf("note: %.300q is a near copy of %.300q. Keep one: add to the original and delete the copy, "+
					"or run: gitshelf-sandbox lesson retire %s", l.Path, original.Path, shell.Quote(l.Path)))
			}
		}
		later[l] = false
		if l.uncheckable != "" {
			notes = append(notes, fmt.Sprintf("note: %.300q cites %.300q without its repository, so no change there marks it. "+
				"Run: gitshelf-sandbox lesson confirm %s --source %s", l.Path, l.uncheckable, shell.Quote(l.Path), shell.Quote(l.uncheckable)))
		}
		notes = append(notes, c.idleClaims(l, change.Change == gitshelf.ChangeAdded)...)
	}
	if len(notes) > maxNotes {
		return append(notes[:maxNotes], "note: there are more such notes; the cockpit's Lessons page lists every near copy")
	}
	return notes
}

func (c *Catalog) idleClaims(l *Lesson, isNew bool) (notes []string) {
	for _, name := range l.supersedes {
		var why string
		switch older := c.Named(l.Path, name); {
		case older == nil && rule.Instructs(name):
			why = "only a lesson can be superseded. To change a rule, edit it, and a person will review that"
		case older == nil && !isNew:
			continue // The older one has been deleted since.
		case older == nil:
			why = "there is no such lesson. If it has another name, give its path from the shelf's root"
		case older == l:
			why = "it is the same lesson. Name the older one"
		case !slices.Contains(c.succession().retires[l], older):
			why = "they supersede each other, so both stay. Take the line out of the older one"
		default:
			continue
		}
		notes = append(notes, fmt.Sprintf("note: %.300q does not retire %.300q: %s", l.Path, name, why))
	}
	return notes
}
