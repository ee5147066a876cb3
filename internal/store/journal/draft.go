package journal

import (
	"crypto/rand"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// Draft is a write that may yet lose the race for its sequence numbers, and is
// then thrown away and decided again.
type Draft struct {
	Write
	Actor gitshelf.Actor
	Now   time.Time
}

// Emit numbers and attributes an event, and adds it.
func (d *Draft) Emit(event gitshelf.Event) {
	event.Seq, event.Epoch, event.Time, event.Actor = d.NextSeq(), d.Project.Epoch, d.Now, d.Actor
	event.UID = rand.Text()
	d.Events = append(d.Events, event)
}

// EmitRestore begins an epoch with the write's first event, whose number skips
// ahead to the epoch's so that no lost event's number is given out again.
func (d *Draft) EmitRestore(restore gitshelf.Restore) {
	d.Project.Epoch = restore.Epoch
	d.Emit(gitshelf.Event{Type: gitshelf.EventProjectRestored, Restore: &restore})
	d.Events[0].Seq = restore.Epoch
}

// NextSeq is the number that the next event gets.
func (d *Draft) NextSeq() int64 {
	switch {
	case len(d.Events) > 0:
		return d.End().Seq + 1
	case d.Project.Seq == 0 && d.Project.Epoch >= wire.LeastRestoredEpoch:
		// The restore may have lost a project of this name, whose readers must not read on in this one.
		return d.Project.Epoch
	}
	return d.Project.Seq + 1
}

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
func (d *Draft) MoveRef(change RefChange, event gitshelf.Event) {
	d.Refs = append(d.Refs, change)
	event.Ref, event.Before, event.After = change.Name, change.Old.String(), change.New.String()
	d.Emit(event)
}

// OpenAttention hands a pending item to a person.
func (d *Draft) OpenAttention(item AttentionItem) {
	item.State, item.OpensAt = gitshelf.AttentionOpen, d.Now
	d.Attention = append(d.Attention, item)
	d.Emit(gitshelf.Event{Type: gitshelf.EventAttentionOpened, Attention: &item.AttentionItem})
}
