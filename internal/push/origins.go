package push

import (
	"context"
	"maps"
)

// originsPerWrite keeps the import of a long history from holding the database.
// Its older commits get no origin.
const originsPerWrite = 20_000

// recordOrigins names the commits that the draft's refs bring: the pushed ones,
// and the landing.
func (s *decision) recordOrigins(ctx context.Context) error {
	unrecorded := maps.Clone(s.fresh)
	for _, change := range s.draft.Refs {
		tip, err := s.commitAt(ctx, change.New)
		if err != nil {
			return err
		}
		if tip == nil || unrecorded == nil {
			continue
		}
		if !s.fresh[tip.ID] && !s.store.IsStored(tip.ID) {
			unrecorded[tip.ID] = true
		}
		for _, commit := range tip.Within(unrecorded, originsPerWrite-len(s.draft.Brought)) {
			s.draft.Brought = append(s.draft.Brought, commit.ID)
			delete(unrecorded, commit.ID)
		}
	}
	return nil
}
