package quarantine

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Old versions of git and other tools wrote these harmless faults into
// well-known histories.
const strict = "--strict=badTimezone=ignore,missingSpaceBeforeDate=ignore,zeroPaddedFilemode=ignore"

// oddPeople are the faults that conversions from CVS and Subversion left in authors' names and addresses.
const oddPeople = ",missingEmail=ignore,badEmail=ignore,missingNameBeforeEmail=ignore,missingSpaceBeforeEmail=ignore,badName=ignore"

const (
	// maxHeld is the largest file that git makes a delta of by default. It holds a
	// delta's base and result in memory, so a few bytes could otherwise take it all.
	maxHeld = 512 << 20
	// indexEntryBytes leaves room for git's table of the pack's objects.
	indexEntryBytes = 128
)

// ErrIncomplete means that the pack refers to an object that the server lacks.
var ErrIncomplete = errors.New("the pack refers to a missing object")

// Received is a pack that was checked. Every object that its objects refer
// to exists, so a ref may point at any of them.
type Received struct {
	// Pack is nil when the push brought no new objects. It is open until Close.
	Pack *odb.Pack
	// Largest is the size of the largest object sent.
	Largest int64
}

// Receive reads one pack from content, completes it if it is thin, and checks it.
//
// The pack is spooled before git starts, so a slow upload holds no process, and
// one that breaks a limit never reaches git.
func (q *Quarantine) Receive(ctx context.Context, store *odb.Store, content io.Reader, bounds limits.Limits) (Received, error) {
	tee := &spooler{from: content, room: bounds.PushBytes, quarantine: q}
	defer tee.close()
	stats, err := odb.ScanPack(tee, odb.PackBounds{Objects: bounds.Objects, InflatedBytes: bounds.InflatedBytes})
	switch {
	case tee.diskErr != nil:
		return Received{}, fmt.Errorf("spool a pack: %w", tee.diskErr)
	case err != nil:
		return Received{}, explainScan(err, bounds)
	case stats.Objects == 0:
		return Received{}, nil
	}
	// With its deltas resolved, the pack may be far larger than it was sent.
	switch plain := store.VerifySmallPack(tee.held, journal.MaxInlinePack); {
	case plain == nil:
	case plain.IsEmpty():
		return Received{}, nil
	case q.hold(len(plain.Data)):
		q.unwritten, q.store = plain.Open(), store
		return Received{Pack: q.unwritten, Largest: stats.Largest}, nil
	}
	if err := tee.spill(); err != nil {
		return Received{}, fmt.Errorf("spool a pack: %w", err)
	}
	checks := strict
	if q.AllowOddPeople {
		checks += oddPeople
	}
	pack, err := q.index(ctx, tee.file, checks)
	if errors.Is(err, ErrIncomplete) && q.KeepIncomplete {
		// Its objects passed fsck, which git runs before it looks for their links.
		pack, _ = q.index(ctx, tee.file) // without it, the refusal is only less exact
	}
	return Received{Pack: pack, Largest: stats.Largest}, err
}

func (q *Quarantine) index(ctx context.Context, spool *os.File, flags ...string) (*odb.Pack, error) {
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	var count [4]byte
	if _, err := spool.ReadAt(count[:], 8); err != nil {
		return nil, err
	}
	index := q.command(spool, append([]string{"index-pack", "--stdin", "--fix-thin"}, flags...)...)
	index.Env = append(index.Env, fmt.Sprint("GIT_ALLOC_LIMIT=", max(maxHeld+1, indexEntryBytes*int64(binary.BigEndian.Uint32(count[:])))))
	output, err := q.runner.Output(ctx, index)
	if err != nil {
		return nil, q.explainIndex(err)
	}
	var checksum string
	if _, err := fmt.Sscanf(string(output), "pack %s", &checksum); err != nil {
		return nil, fmt.Errorf("read index-pack's answer: %w", err)
	}
	return q.open(plumbing.NewHash(checksum))
}

func explainScan(err error, bounds limits.Limits) error {
	const inParts = "push older commits first (git push origin OLDER_COMMIT:refs/heads/BRANCH), or start the server with a higher %s"
	switch {
	case errors.Is(err, errPushTooLarge):
		return refusal.New(gitshelf.ErrTooLarge, "the push is larger than %s", humanize.IBytes(uint64(bounds.PushBytes))).
			Fix(inParts, "--max-push-size")
	case errors.Is(err, odb.ErrTooManyObjects):
		return refusal.New(gitshelf.ErrTooLarge, "the push has more than %d objects", bounds.Objects).
			Fix(inParts, "--max-objects")
	case errors.Is(err, odb.ErrInflatesTooFar):
		return refusal.New(gitshelf.ErrTooLarge, "the push inflates to more than %s", humanize.IBytes(uint64(bounds.InflatedBytes))).
			Fix(inParts, "--max-inflated-size")
	}
	return refusal.Invalid("the pack is cut short or damaged (%v)", err).
		Fix("push again; if it fails again, run git fsck in the repository")
}

// explainIndex tells a bad pack from a bad disk by git's words, as both end
// with the same status.
func (q *Quarantine) explainIndex(err error) error {
	exit, ok := errors.AsType[*git.ExitError](err)
	if !ok {
		return err
	}
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(exit.Stderr, phrase) {
				return true
			}
		}
		return false
	}
	switch {
	case says(q.dir, q.gitDir):
		return err
	case says("attempting to allocate"):
		return refusal.New(gitshelf.ErrTooLarge, "the push has a delta, commit or tree of over %s", humanize.IBytes(maxHeld)).
			Fix("send whole files: git -c pack.depth=0 push")
	case says("did not receive expected object", "unresolved delta"):
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	case says("fsck error", "bad object at offset", "pack is corrupted", "junk at the end", "appears twice",
		"invalid commit", "invalid tag", "invalid tree", "type mismatch", "expected type", "Not all child objects", "duplicate base", "unsupported"):
		first, _, _ := strings.Cut(exit.Stderr, "\n")
		return refusal.New(gitshelf.ErrRefused, "git found a bad object in the push: %+.300q", strings.TrimPrefix(first, "error: ")).
			Fix("run git fsck --strict, and rewrite the commits that hold what it names")
	}
	return err
}

// Pack makes a pack of what the revisions reach, one on each line. It leans on
// no other object, not even as the base of a delta. It is open until Close.
func (q *Quarantine) Pack(ctx context.Context, revisions io.Reader) (*odb.Pack, error) {
	if err := q.onDisk(); err != nil {
		return nil, err
	}
	command := q.command(revisions, "pack-objects", "--revs", "--quiet", "--delta-base-offset", "--threads=1", filepath.Join(q.packDir(), "pack"))
	command.Lengthy = true
	checksum, err := q.runner.Output(ctx, command)
	if err != nil {
		return nil, err
	}
	return q.open(plumbing.NewHash(strings.TrimSpace(string(checksum))))
}

func (q *Quarantine) open(checksum odb.ID) (*odb.Pack, error) {
	pack, err := odb.OpenPack(q.packDir(), checksum)
	if err == nil {
		q.packs = append(q.packs, pack)
	}
	return pack, err
}
