package verify

import (
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const spareFix = "nothing is lost, since the newest checkpoint is whole, and two more checkpoints replace this; until then a rebuild has no fallback"

// rebuild is a repository made from a checkpoint and the entries after it.
type rebuild struct {
	*check
	gitDir, name string
	refs         refs
	// isSpare says that the project can do without it.
	isSpare bool
	isWhole bool
	indexed map[plumbing.Hash]bool
}

func (c *check) newRebuild(scratch, folder, name string) *rebuild {
	return &rebuild{check: c, gitDir: filepath.Join(scratch, folder), name: name, isWhole: true, indexed: map[plumbing.Hash]bool{}}
}

func (r *rebuild) path(names ...string) string {
	return filepath.Join(r.gitDir, filepath.Join(names...))
}

func (r *rebuild) fix() string {
	if r.isSpare {
		return spareFix
	}
	return restoreFix
}

func (r *rebuild) damaged(kind gitshelf.Damage, fix, format string, args ...any) {
	r.isWhole = false
	r.find(kind, fix, format, args...)
}

func (r *rebuild) run(ctx context.Context, start journal.Checkpoint, through int64) error {
	err := errors.Join(os.MkdirAll(r.path("objects", "pack"), 0o700), os.MkdirAll(r.path("refs"), 0o700),
		os.WriteFile(r.path("HEAD"), []byte("ref: refs/heads/main\n"), 0o600))
	r.refs = refsOf(start)
	if err == nil {
		err = r.install(ctx, start.Packs)
	}
	if err == nil {
		err = r.replay(ctx, start.Seq, through)
	}
	if err != nil || !r.isWhole {
		return err // a lost pack explains any missing object
	}
	var packed bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(r.refs)) {
		fmt.Fprintf(&packed, "%s %s\n", r.refs[name], name)
	}
	if err := os.WriteFile(r.path("packed-refs"), packed.Bytes(), 0o600); err != nil {
		return err
	}
	return r.checkConnected(ctx)
}

func (r *rebuild) replay(ctx context.Context, at, through int64) error {
	for at < through {
		entries, err := r.Journal.Entries(ctx, r.project.UID, at, through)
		if err != nil {
			return unreadable{err}
		}
		if len(entries) == 0 {
			r.damaged(gitshelf.DamageJournal, r.fix(), "the entry of event %d is missing", through)
			return nil
		}
		for _, entry := range entries {
			if err := r.install(ctx, entry.Packs); err != nil {
				return err
			}
			r.moveRefs(entry)
			at = entry.Seq
		}
	}
	return nil
}

func (r *rebuild) moveRefs(entry journal.Entry) {
	for _, change := range entry.Refs {
		if was := r.refs[change.Name]; was != change.Old && entry.Seq != r.story.purgeSeq && r.isWhole {
			r.damaged(gitshelf.DamageJournal, r.fix(), "an entry is missing or altered: that of event %d moves %q from %s, where it is %s",
				entry.Seq, change.Name, value(change.Old), value(was))
		}
		r.refs.move(change.Name, change.New)
	}
}

func (r *rebuild) install(ctx context.Context, packs []journal.Pack) error {
	for _, pack := range packs {
		fault, err := r.index(ctx, pack)
		exit, gitFailed := errors.AsType[*git.ExitError](err)
		switch {
		case gitFailed && strings.Contains(exit.Stderr, "unresolved delta"):
			if r.isWhole { // Otherwise a lost pack explains it.
				r.damaged(gitshelf.DamageObjects, r.fix(), "%s lacks an object that pack %s has deltas against", r.name, pack.Checksum)
			}
		case err != nil:
			return err
		case fault == "":
		case pack.BlobKey == "":
			r.damaged(gitshelf.DamagePack, r.fix(), "pack %s, in the database, %s", pack.Checksum, fault)
		default:
			r.damaged(gitshelf.DamagePack, "put that blob back from a copy of the blob store. Otherwise, "+r.fix(), "blob %s %s", pack.BlobKey, fault)
		}
	}
	return nil
}

// index adds a pack, or says what is wrong with it. The checksum is compared
// here, so that a store that breaks off is not taken for damage.
func (r *rebuild) index(ctx context.Context, pack journal.Pack) (fault string, _ error) {
	content := io.NopCloser(bytes.NewReader(pack.Data))
	if pack.BlobKey != "" {
		var err error
		if content, err = r.Blobs.Open(ctx, pack.BlobKey); errors.Is(err, blob.ErrNotFound) {
			return "is missing", nil
		} else if err != nil {
			return "", err
		}
	}
	defer func() { _ = content.Close() }()
	incoming, path := r.path("incoming"), r.path("objects", "pack", "pack-"+pack.Checksum.String()+".pack")
	if intact, err := copyPack(incoming, content, pack); err != nil || !intact {
		return "does not have the bytes that were stored", err
	}
	if r.indexed[pack.Checksum] {
		return "", nil
	}
	r.indexed[pack.Checksum] = true
	// One in the database may have deltas against earlier packs.
	if pack.BlobKey == "" {
		return "", r.git(ctx, bytes.NewReader(pack.Data), nil, "index-pack", "--threads=1", "--stdin", "--fix-thin")
	}
	if err := os.Rename(incoming, path); err != nil {
		return "", err
	}
	return "", r.git(ctx, nil, nil, "index-pack", "--threads=1", path)
}

func copyPack(path string, content io.Reader, pack journal.Pack) (intact bool, _ error) {
	file, err := os.Create(path)
	if err != nil {
		return false, err
	}
	sum, trailer := sha1.New(), &bytes.Buffer{}
	_, bodyErr := io.Copy(io.MultiWriter(file, sum), io.LimitReader(content, pack.Size-sha1.Size))
	_, trailerErr := io.Copy(io.MultiWriter(file, trailer), io.LimitReader(content, sha1.Size+1))
	intact = bytes.Equal(sum.Sum(nil), pack.Checksum[:]) && bytes.Equal(trailer.Bytes(), pack.Checksum[:])
	return intact, errors.Join(bodyErr, trailerErr, file.Close())
}

func (r *rebuild) git(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	return r.Git.Run(ctx, git.Command{GitDir: r.gitDir, Args: args, Stdin: stdin, Stdout: stdout, Lengthy: true})
}
