package write

import (
	"context"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Alert is an attention item that the server raises and resolves by itself.
type Alert struct {
	// Key tells the alerts of one owner apart, such as by ref or by cause.
	Key string
	// Item has Kind, Message, Fix and what it is about.
	Item gitshelf.AttentionItem
}

// SetAlerts makes an owner's open items those given: it raises the new ones,
// restates those whose words changed, and resolves the others. One that a
// person dismissed is raised again, so call it only when the set has changed.
func (a *Attempt) SetAlerts(ctx context.Context, owner string, alerts []Alert) error {
	standing, err := a.engine.Journal.Attention(ctx, a.Project.UID, journal.AttentionQuery{Owner: owner, States: journal.Unresolved})
	if err != nil {
		return err
	}
	put := func(kind gitshelf.EventType, row journal.AttentionItem) {
		a.Attention = append(a.Attention, row)
		a.Emit(gitshelf.Event{Type: kind, Attention: &row.AttentionItem})
	}
	for _, row := range standing {
		if !slices.ContainsFunc(alerts, func(al Alert) bool { return al.Key == row.Key }) {
			row.State, row.ResolvedAt = gitshelf.AttentionResolved, a.Now
			put(gitshelf.EventAttentionResolved, row)
		}
	}
	for _, al := range alerts {
		row := journal.AttentionItem{AttentionItem: al.Item, Owner: owner, Key: al.Key}
		row.ID, row.State, row.Paths, row.CreatedAt, row.OpensAt = NewID(), gitshelf.AttentionOpen, []string{}, a.Now, a.Now
		switch at := slices.IndexFunc(standing, func(old journal.AttentionItem) bool { return old.Key == al.Key }); {
		case at < 0:
			put(gitshelf.EventAttentionOpened, row)
		case standing[at].Message != row.Message || standing[at].Fix != row.Fix:
			row.ID, row.CreatedAt, row.OpensAt = standing[at].ID, standing[at].CreatedAt, standing[at].OpensAt
			put(gitshelf.EventAttentionRaised, row)
		}
	}
	return nil
}
