// Package draft collects one journal write while it is being decided.
package draft

import (
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/journal"
)

// Draft is a write that may yet lose the race for its sequence numbers, and is
// then thrown away and decided again.
type Draft struct {
	journal.Write
	Actor gitshelf.Actor
	Now   time.Time
}

// Emit numbers and attributes an event, and adds it.
func (d *Draft) Emit(event gitshelf.Event) {
	event.Seq, event.Epoch, event.Time, event.Actor = d.NextSeq(), d.Project.Epoch, d.Now, d.Actor
	d.Events = append(d.Events, event)
}

// NextSeq is the number that the next event gets.
func (d *Draft) NextSeq() int64 { return d.Project.Seq + int64(len(d.Events)) + 1 }

// EmitProject adds an event that shows the project as it now is.
func (d *Draft) EmitProject(kind gitshelf.EventType) {
	d.Emit(gitshelf.Event{Type: kind, Project: d.ProjectView()})
}

// ProjectView is the project as of the next event.
func (d *Draft) ProjectView() *gitshelf.Project {
	project := d.Project.Project
	project.Seq = d.NextSeq()
	return &project
}

// MoveRef adds a ref change together with its event, as no ref moves without one.
func (d *Draft) MoveRef(change journal.RefChange, event gitshelf.Event) {
	d.Refs = append(d.Refs, change)
	event.Ref, event.Before, event.After = change.Name, change.Old.String(), change.New.String()
	d.Emit(event)
}

// OpenAttention hands a pending item to a person.
func (d *Draft) OpenAttention(item journal.AttentionItem) {
	item.State, item.OpensAt = gitshelf.AttentionOpen, d.Now
	d.Attention = append(d.Attention, item)
	d.Emit(gitshelf.Event{Type: gitshelf.EventAttentionOpened, Attention: &item.AttentionItem})
}
