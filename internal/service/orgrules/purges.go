package orgrules

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// A purge of the source takes a file off the other shelves' main, like any deletion.
// It does not rewrite their histories: that cannot be undone, breaks their clones,
// and is for their own admins to decide. So a person is told what is left to do.

// mayHavePurged reports whether the source's history was replaced since this server last looked.
func (s *Service) mayHavePurged(g goal) bool {
	return g.source.UID != "" && s.purgesSeen.get(g.source.UID) != g.source.Epoch
}

// reportPurges opens one item in the source for each purge of rules since it was named.
func (s *Service) reportPurges(ctx context.Context, g goal) error {
	if !s.mayHavePurged(g) {
		return nil
	}
	_, err := s.Writes.Commit(ctx, write.Request{Project: g.source, OnDeleted: true, Decide: func(a *write.Attempt) error {
		purges, _, err := s.Journal.Events(ctx, a.Project.UID, journal.EventQuery{Type: gitshelf.EventProjectPurged, Latest: true})
		if err != nil || len(purges) == 0 || !a.Project.DeletedAt.IsZero() {
			return err
		}
		told, err := s.Journal.Attention(ctx, a.Project.UID, journal.AttentionQuery{Owner: noticeOwner})
		if err != nil {
			return err
		}
		for _, purge := range purges {
			item := notice(a, purgedItem(g, *purge.Purge))
			item.Key = "purge " + strconv.FormatInt(purge.Seq, 10)
			isTold := slices.ContainsFunc(told, func(old journal.AttentionItem) bool { return old.Key == item.Key })
			if len(item.Paths) > 0 && !purge.Time.Before(g.NamedAt) && !isTold {
				a.OpenAttention(item)
			}
		}
		return nil
	}})
	if err == nil {
		s.purgesSeen.set(g.source.UID, g.source.Epoch)
	}
	return err
}

func purgedItem(g goal, purge gitshelf.Purge) gitshelf.AttentionItem {
	item := gitshelf.AttentionItem{
		Kind:    gitshelf.AttentionOrgRulesPurged,
		Message: fmt.Sprintf("A purge erased rules from this shelf, but the other shelves of %s that got them still have them in their history.", g.Org),
		// Every reader of the shelf sees the item, so it does not say where the content is.
		Fix: fmt.Sprintf("purge each of them, and dismiss this item. An admin of %s gets the commands with:\n  gitshelf project purges %s", g.Org, g.name()),
	}
	for _, path := range purge.Paths {
		if strings.HasPrefix(path, rule.Folder) {
			item.Paths = append(item.Paths, path)
		}
	}
	return item
}
