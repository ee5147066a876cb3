package push

import (
	"context"
	"errors"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// How much text a view holds: of one file, of all, and of the one path asked for.
const (
	textPerFile = 256 << 10
	textPerView = 4 << 20
	textPerPath = 32 << 20
)

// viewer describes a dispute within a budget of text.
type viewer struct {
	store *odb.Store
	dispute
	perFile, budget int64
}

// Show compares an unresolved conflict's commit with main as it is now. With
// only, it shows that one path.
func (p *Push) Show(ctx context.Context, snapshot *repo.Snapshot, item gitshelf.AttentionItem, only string) (gitshelf.AttentionView, error) {
	d, held, err := p.disputeNow(ctx, snapshot, item)
	if err != nil {
		return gitshelf.AttentionView{}, err
	}
	return p.show(item, d, held, only)
}

// disputeNow also returns the changes that a resolution would turn into a proposal.
func (p *Push) disputeNow(ctx context.Context, snapshot *repo.Snapshot, item gitshelf.AttentionItem) (dispute, map[string]odb.Change, error) {
	d, err := p.dispute(ctx, snapshot.Refs().Get(policy.MainRef), plumbing.NewHash(item.Commit))
	if err != nil {
		return d, nil, err
	}
	held, err := p.heldFrom(ctx, d)
	return d, held, err
}

// landsAlong reports whether a path's change lands whatever a person chooses.
func (d dispute) landsAlong(held map[string]odb.Change) func(path string) bool {
	return func(path string) bool {
		_, conflicts := d.find(path)
		_, waits := held[path]
		return !conflicts && !waits && !manifest.IsManifest(path)
	}
}

func (p *Push) show(item gitshelf.AttentionItem, d dispute, held map[string]odb.Change, only string) (gitshelf.AttentionView, error) {
	view := gitshelf.AttentionView{AttentionItem: item, Conflicts: []gitshelf.Conflict{}}
	v, shown := viewer{store: p.store, dispute: d, perFile: textPerFile, budget: textPerView}, d.paths[:min(len(d.paths), maxConflictPaths)]
	view.Version, view.Truncated = d.version(), len(shown) < len(d.paths)
	if only != "" {
		sides, ok := d.find(only)
		if !ok {
			return view, refusal.New(gitshelf.ErrNotFound, "%.300q does not conflict", only).Paths(only).Fix("leave the path out to see those that do")
		}
		v.perFile, v.budget, shown = textPerPath, textPerPath, []disputed{sides}
	}
	for _, sides := range shown {
		conflict, err := v.conflict(sides)
		if err != nil {
			return view, err
		}
		view.Conflicts = append(view.Conflicts, conflict)
	}
	for _, change := range byPath(held)[:min(len(held), maxConflictPaths)] {
		view.Held = append(view.Held, gitshelf.PathChange{Path: readable(change.Path), Change: browse.ChangeOf(change)})
	}
	budget := browse.PathBudget
	changes, whole, err := browse.ChangedPaths(p.store, d.main.Tree, d.tree, &budget, d.landsAlong(held))
	if err != nil {
		return view, err
	}
	view.Changes, view.Truncated = changes, view.Truncated || !whole || len(view.Held) < len(held)
	view.Landed, err = p.landedBefore(d.kept, d.main)
	return view, err
}

func (v *viewer) conflict(sides disputed) (c gitshelf.Conflict, err error) {
	c.Path, c.Undone = readable(sides.path), sides.undone.any()
	// First, since the others can also be read from their commits.
	if c.Merged, err = v.merged(sides); err != nil {
		return c, err
	}
	if c.Main, err = v.side(sides.path, sides.main, v.main); err != nil {
		return c, err
	}
	if c.Kept, err = v.side(sides.path, sides.kept, v.kept); err != nil {
		return c, err
	}
	c.Base, err = v.side(sides.path, sides.base, v.bases...)
	return c, err
}

// merged is nil unless both sides are text.
func (v *viewer) merged(sides disputed) (*gitshelf.ConflictFile, error) {
	h, err := sides.hunks(v.store)
	if err != nil || h == nil {
		return nil, err
	}
	entry, err := h.marked(v.store)
	if err != nil {
		return nil, err
	}
	return v.file(entry)
}

// side describes an entry, and says which of the commits has it where.
func (v *viewer) side(path string, entry odb.Entry, commits ...*odb.Node) (*gitshelf.ConflictFile, error) {
	if entry.Mode == filemode.Empty {
		return nil, nil
	}
	file, err := v.file(entry)
	for _, commit := range commits {
		if err != nil || file.Path != "" {
			break
		}
		if file.Path, err = v.locate(commit, path, entry); file.Path != "" {
			file.Commit = commit.ID.String()
		}
	}
	return file, err
}

// locate returns the entry's name in the commit from before any rename, or "".
func (v *viewer) locate(commit *odb.Node, path string, entry odb.Entry) (found string, err error) {
	if there, err := v.store.Find(commit.Tree, path); err != nil || there.Hash == entry.Hash {
		return path, err
	}
	err = v.store.Diff(commit.Tree, v.tree, func(change odb.Change) error {
		if change.Old.Hash != entry.Hash {
			return nil
		}
		found = change.Path
		return odb.ErrStop
	})
	if errors.Is(err, odb.ErrStop) {
		return found, nil
	}
	return "", err
}

func (v *viewer) file(entry odb.Entry) (*gitshelf.ConflictFile, error) {
	file := &gitshelf.ConflictFile{Type: browse.EntryType(entry), Executable: entry.Mode == filemode.Executable}
	if !entry.Mode.IsFile() {
		return file, nil
	}
	pointer, isPointer, err := lfs.PointerAt(v.store, entry)
	file.LFS, file.Size = isPointer, pointer.Size
	if err != nil || isPointer {
		return file, err
	}
	if file.Size, err = v.store.Size(entry.Hash); err != nil || file.Size > min(v.perFile, v.budget) {
		return file, err
	}
	content, err := v.store.Blob(entry.Hash)
	text, isText := textfile.Decode(content)
	if markOf(content) == markUTF8 {
		text = string(content) // so that an edited copy keeps its mark
	}
	if isText {
		file.Text = &text
	}
	file.Binary = !isText
	v.budget -= file.Size
	return file, err
}
