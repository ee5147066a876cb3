package workspace

import (
	"slices"

	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/fence"
)

// revise is the Manager's executor.Reviser. Whether a slot is signed or squashed
// stays as it was created, since its record of pushes depends on that.
func (m *Manager) revise(workspace string, created plan.Slot) executor.Revision {
	revision := executor.Revision{Slot: created}
	d := m.config.Workspaces[workspace]
	at := slices.Index(slotNames(d.Repos), created.Name)
	entries, err := m.config.validate()
	if at < 0 || err != nil {
		return revision
	}
	revision.Slot.Fence = entries.Planned()
	if created.Push == nil {
		return revision
	}
	push := *created.Push
	d.Pushes[created.Name].permit(&push)
	revision.Slot.Push = &push

	slot := d.Repos[at]
	u, err := parseSlotURL(slot.URL)
	if slot.Kind() != SlotBound || err != nil || u.String() == created.URL {
		return revision
	}
	wish := fence.Wish{Slot: slot.Name, URL: u, Sign: push.Sign != plan.SigningKey{}, Squash: push.Squash}
	admitted, err := entries.Push(wish, m.tokens())
	d.Pushes[created.Name].permit(&admitted)
	revision.URL, revision.Moved = u.String(), cloneSlot(slot, u, entries)
	revision.Moved.Ref, revision.Moved.Push = created.Ref, &admitted
	if err != nil {
		revision.Unfit = d.wrapSlot(workspace, slot, err)
	}
	return revision
}
