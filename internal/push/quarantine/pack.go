package quarantine

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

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
