package publish

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

func (r *repository) lfsPath(object lfspointer.Pointer) string {
	return object.PathIn(filepath.Join(r.dir, "lfs"))
}

func (p *push) receiveLFS(stream io.Reader) error {
	limit := p.Limits.orDefaults().LFSBytes
	left := limit
	for _, object := range p.header.LFS {
		if !object.Valid() || object.Size == 0 {
			return p.malformed("%.80q of %d bytes is no LFS object", object.OID, object.Size)
		}
		left -= object.Size
		if left < 0 {
			return refusal.New(gitshelf.ErrTooLarge, "the branch adds more than %s of LFS objects", humanize.IBytes(uint64(limit))).
				Fix("reset the branch to an earlier commit and push that first, or take files out of its commits")
		}
	}
	for _, object := range p.header.LFS {
		if err := p.storeLFS(object, stream); err != nil {
			return err
		}
	}
	return nil
}

func (p *push) storeLFS(object lfspointer.Pointer, stream io.Reader) error {
	name := p.lfsPath(object)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.CopyN(io.MultiWriter(file, hash), stream, object.Size)
	switch err := errors.Join(err, file.Close()); {
	case errors.Is(err, io.EOF):
		return p.malformed("it ends inside LFS object %s", object.OID)
	case err != nil:
		return err
	case hex.EncodeToString(hash.Sum(nil)) != object.OID:
		stored := p.inSlot(path.Join(sandbox.DefaultFolder, ".git/lfs", object.PathIn("")))
		return refusal.New(gitshelf.ErrRefused, "the sandbox's LFS object %s has other bytes than its id says", object.OID).
			Fix("store it again from the worktree's file:%s", p.thenPush(p.execCommand("rm", "-f", stored), p.restoreLFSCommand()))
	}
	return nil
}

func (j Job) restoreLFSCommand() string { return j.gitCommand("add", "--renormalize", ".") }

// uploadLFS sees that upstream's store has every object that tip's new commits point to.
func (p *push) uploadLFS(ctx context.Context, up upstream, tip string) error {
	objects, err := p.git.LFSObjects(tip, up.tips)
	if err != nil {
		return err
	}
	address, err := p.uploadAddress(up, tip, len(objects) > 0)
	if err != nil || len(objects) == 0 {
		return err
	}
	store, err := p.Fence.Open(p.remote, address)
	if err != nil {
		return err
	}
	listing, err := p.listLFS(objects)
	if err != nil {
		return err
	}
	if err := p.pushLFS(ctx, store, listing); err != nil {
		// Upstream may have lost an object, so the next stream brings them all.
		p.record.Uploaded = nil
		if saveErr := p.record.save(); saveErr != nil {
			return saveErr
		}
		return p.explainLFS(objects, err)
	}
	for _, object := range objects {
		p.record.Uploaded = append(p.record.Uploaded, object.OID)
	}
	slices.Sort(p.record.Uploaded)
	p.record.Uploaded = slices.Compact(p.record.Uploaded)
	return nil
}

// listLFS makes a commit of nothing but pointers, named by their ids. git-lfs
// pushes that, as it opens the path of a pointer whose object it lacks.
func (p *push) listLFS(objects []lfspointer.Pointer) (ref string, err error) {
	ref = "refs/heads/lfs"
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\ncommitter gitshelf <> 0 +0000\ndata 0\n", ref)
	for _, object := range objects {
		fmt.Fprintf(&script, "M 100644 inline %s-%d\ndata %d\n%s", object.OID, object.Size, len(object.Encode()), object.Encode())
	}
	return ref, p.git(strings.NewReader(script.String()), nil, "fast-import", "--quiet", "--force")
}

func (p *push) explainLFS(objects []lfspointer.Pointer, cause error) error {
	for _, object := range objects {
		if _, err := os.Stat(p.lfsPath(object)); err != nil && strings.Contains(cause.Error(), object.OID) {
			return refusal.New(gitshelf.ErrRefused, "the branch points to LFS object %s, which the sandbox did not send and upstream lacks", object.OID).
				Fix("drop the commit that added the pointer, or, if the worktree has the file, store it again:%s", p.thenPush(p.restoreLFSCommand()))
		}
	}
	return cause
}
