package verify

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func uploadFix(oid string) string {
	return "in a clone that has the file, run: git lfs push --object-id origin " + oid
}

// checkLFS hashes every object, and misses those that were stored or that a shelf names.
func (c *check) checkLFS(ctx context.Context, present *rebuild) error {
	// Before the listing, so that an object which is stored meanwhile is in neither.
	rows, err := c.Journal.LFSObjects(ctx, c.project.UID)
	if err != nil {
		return unreadable{err}
	}
	missing, err := c.expected(ctx, present, rows)
	if err != nil {
		return err
	}
	prefix := blob.LFSPrefix(c.project.UID)
	for info, err := range c.Blobs.List(ctx, prefix) {
		if oid := strings.TrimPrefix(info.Key, prefix); err == nil && (lfspointer.Pointer{OID: oid}).Valid() {
			delete(missing, oid)
			err = c.checkObject(ctx, oid, info, rows[oid])
		}
		if err != nil {
			return err
		}
	}
	for _, oid := range slices.Sorted(maps.Keys(missing)) {
		c.find(gitshelf.DamageLFS, uploadFix(oid), "LFS object %s is missing", oid)
	}
	return nil
}

func (c *check) expected(ctx context.Context, present *rebuild, rows map[string]journal.LFSObject) (map[string]bool, error) {
	oids := map[string]bool{}
	for oid, row := range rows {
		if row.State == journal.LFSStored || row.State == journal.LFSDamaged {
			oids[oid] = true
		}
	}
	if c.project.Kind != gitshelf.KindShelf || !present.isWhole {
		return oids, nil
	}
	pointers, err := present.pointers(ctx)
	for _, p := range pointers {
		oids[p.OID] = true
	}
	return oids, err
}

func (c *check) checkObject(ctx context.Context, oid string, info blob.Info, row journal.LFSObject) error {
	c.result.LFS.Count, c.result.LFS.Bytes = c.result.LFS.Count+1, c.result.LFS.Bytes+info.Size
	c.step(fmt.Sprintf("hashing LFS object %d", c.result.LFS.Count))
	sum, err := c.hash(ctx, info.Key)
	next := row
	switch {
	case errors.Is(err, blob.ErrNotFound) && row.State != journal.LFSStored:
		return nil // an upload that was taken back
	case err != nil:
		return err
	case sum != oid:
		c.find(gitshelf.DamageLFS, uploadFix(oid), "LFS object %s has other bytes, with the SHA-256 %s", oid, sum)
		next.State = journal.LFSDamaged
		if row.State == "" {
			next.Size, next.UsedAt = info.Size, time.Now()
		}
	case row.State == journal.LFSDamaged:
		next.State = journal.LFSStored
	}
	if next == row || row.State == journal.LFSLeaving {
		return nil
	}
	// Without this note the server would tell git-lfs that it needs no upload.
	if err := c.Journal.SwapLFSObject(ctx, c.project.UID, oid, row, next, math.MaxInt64); !errors.Is(err, journal.ErrMoved) {
		return err
	}
	return nil
}

func (c *check) hash(ctx context.Context, key string) (string, error) {
	content, err := c.Blobs.Open(ctx, key)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, content)
	return hex.EncodeToString(sum.Sum(nil)), errors.Join(err, content.Close())
}
