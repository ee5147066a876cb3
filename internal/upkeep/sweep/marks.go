package sweep

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	marksFolder = "home/"
	markPrefix  = marksFolder + "sweep-"
)

var errShared = refusal.New(gitshelf.ErrConflict,
	"another journal has swept this blob store, so blobs that look unused may be in use: a copy of this server, or this one before its database was rolled back").
	Fix("give every other server a --blobs prefix of its own; once this one alone uses the store, run: gitshelf sweep --take-over")

// claimStore stops a sweep of a store that a copy of the journal also writes to,
// where the same uids hold blobs that only the other knows. Each sweep leaves a
// new mark in the store and in its journal, so each side finds a mark that it
// never made, long before the grace of the other's first blob ends.
func (r *run) claimStore(ctx context.Context) error {
	earlier, err := r.Journal.Sweeps(ctx)
	if err != nil {
		return err
	}
	own, foreign, err := r.listMarks(ctx, earlier)
	if err != nil {
		return err
	}
	if r.TakeOver {
		own, foreign = append(own, foreign...), nil
	}
	if !r.DryRun {
		err = r.replaceMarks(ctx, own)
	}
	if err == nil && len(foreign) > 0 {
		return errShared
	}
	return err
}

func (r *run) listMarks(ctx context.Context, earlier []journal.Sweep) (own, foreign []string, _ error) {
	for info, err := range r.Blobs.List(ctx, marksFolder) {
		switch mark, isMark := strings.CutPrefix(info.Key, markPrefix); {
		case err != nil:
			return nil, nil, err
		case !isMark:
		case slices.ContainsFunc(earlier, func(sweep journal.Sweep) bool { return sweep.Mark == mark }):
			own = append(own, info.Key)
		default:
			foreign = append(foreign, info.Key)
		}
	}
	return own, foreign, nil
}

func (r *run) replaceMarks(ctx context.Context, old []string) error {
	mark := rand.Text()
	err := r.Journal.AddSweep(ctx, journal.Sweep{Mark: mark, At: r.Now()})
	if err == nil {
		err = r.Reserve.Spend(func() error {
			return r.Blobs.Put(ctx, markPrefix+mark, strings.NewReader(mark), int64(len(mark)))
		})
	}
	for i := 0; err == nil && i < len(old); i++ {
		err = r.Blobs.Delete(ctx, old[i])
	}
	return err
}
