package saving

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// Start is a sandbox's saving while the sandbox is attached. It can be repeated after a
// kill, and restores nothing into folders that an earlier start has worked in.
type Start struct {
	*saver
	// earlier is the save to restore, if its content is set.
	earlier gitshelf.Save
	content *unpacked
	// missing says what of it cannot be brought back.
	missing []string
}

// Begin announces the sandbox to its store, and fetches what it saved before. The caller closes the Start.
func Begin(ctx context.Context, spec sandbox.Spec) (*Start, error) {
	s, err := openSaver(ctx, spec, patience)
	if err != nil {
		return nil, err
	}
	start := &Start{saver: s}
	if err := start.begin(ctx); err != nil {
		start.Close()
		return nil, err
	}
	return start, nil
}

func (s *Start) begin(ctx context.Context) error {
	saving := s.spec.Saving
	s.Restoring = s.Restoring || s.isNew && saving.Restore
	// The new token may be the first that the store sees for this save.
	s.Fingerprint = ""
	if err := s.record(); err != nil {
		return err
	}
	// Known to the store from now on, the sandbox can save even if its token ends before it first has to.
	err := s.store.put(ctx, s.state, s.request(), nothing())
	if !saving.Restore {
		return nil // The first save tries again, and shows its failure.
	}
	if err == nil && s.Restoring {
		err = s.fetchEarlier(ctx)
	}
	if err != nil {
		return fmt.Errorf("fetch the sandbox's saved work: %w", err)
	}
	return nil
}

func (s *Start) fetchEarlier(ctx context.Context) error {
	saves, err := s.store.earlier(ctx, s.ID)
	if err != nil {
		return err
	}
	s.Supersedes = nil
	for _, save := range saves {
		if save.SavedAt.IsZero() {
			s.Supersedes = append(s.Supersedes, wire.SaveVersion{ID: save.ID, Version: save.Version})
		} else {
			s.earlier = save
		}
	}
	if s.earlier.ID == "" {
		if s.spec.Saving.Expected {
			s.missing = append(s.missing, "the work that it had saved has expired or was given up")
		}
		return nil
	}
	dir := s.path("restoring")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	return s.store.read(ctx, s.earlier, func(content io.Reader) error {
		found, err := unpack(content, dir)
		s.content = &found
		return err
	})
}

// Outdated returns the parked work, if any, that is older than the save to restore.
func (s *Start) Outdated() gitshelf.Ref {
	if s.content == nil {
		return gitshelf.Ref{}
	}
	return s.content.Outdates
}

// Restore brings the earlier save back, once all is attached. With keepShelf the shelf's clone has
// newer work, which was parked. It returns what is missing, or "".
func (s *Start) Restore(ctx context.Context, keepShelf bool, progress io.Writer) (missing string, _ error) {
	if !s.Restoring {
		return "", nil
	}
	if s.content != nil {
		if len(s.content.Repositories) > 0 {
			fmt.Fprintf(progress, "Restoring the work that was saved at %s\n", s.earlier.SavedAt.UTC().Format(time.RFC3339))
		}
		if err := s.restoreAll(ctx, keepShelf); err != nil {
			return "", fmt.Errorf("restore the save %s: %w", s.earlier.ID, err)
		}
		if len(s.missing) == 0 {
			s.Supersedes = append(s.Supersedes, wire.SaveVersion{ID: s.earlier.ID, Version: s.earlier.Version})
		} else {
			s.missing = append(s.missing, "the save "+s.earlier.ID+" is kept, for gitshelf workspace recover")
		}
	}
	s.Restoring = false
	return strings.Join(s.missing, "; "), s.record()
}

func (s *Start) restoreAll(ctx context.Context, keepShelf bool) error {
	sources := s.sources()
	for _, saved := range s.content.Repositories {
		switch at := slices.IndexFunc(sources, func(from source) bool { return from.slot == saved.Slot }); {
		case at < 0:
			s.missing = append(s.missing, fmt.Sprintf("it no longer has %s, so that work was not restored", nameOf(saved.Slot)))
		case saved.Slot == "" && keepShelf:
		default:
			s.noteFailure(nameOf(saved.Slot), s.restoreRepository(ctx, sources[at], saved))
		}
	}
	s.noteFailure("HOME", s.content.restoreHome(s.spec.Home))
	return ctx.Err()
}

// noteFailure lets the sandbox start, since a failure that lasts would otherwise keep it from ever doing so.
func (s *Start) noteFailure(what string, err error) {
	if err != nil {
		s.missing = append(s.missing, fmt.Sprintf("%s is not fully restored: %s", what, clip.Bytes(refusal.MessageOf(err), wire.MaxLeftOutBytes)))
	}
}

func (s *Start) restoreRepository(ctx context.Context, into source, saved repository) error {
	clone, _, err := worktree.Open(ctx, gitAt(into.dir))
	if err != nil {
		return err
	}
	own, err := s.content.importObjects(ctx, saved.Slot, clone)
	if err != nil {
		return err
	}
	if len(saved.Shallow) > 0 {
		if err := os.WriteFile(filepath.Join(clone.CommonDir, "shallow"), []byte(strings.Join(saved.Shallow, "\n")+"\n"), 0o666); err != nil {
			return err
		}
	}
	readings, dropped, err := saved.read(ctx, clone.Git)
	if err != nil {
		return err
	}
	if saved.Slot != "" {
		if err := s.undoAttach(ctx, clone, into, readings, dropped); err != nil {
			return err
		}
	}
	var failures []error
	for _, found := range readings {
		dir := into.dir
		if found.Dir != "" {
			dir = filepath.Join(s.spec.Work, found.Dir)
		}
		if found.isWhole {
			failures = append(failures, s.restoreWorktree(ctx, clone, dir, found.snapshot))
			continue
		}
		dropped = append(dropped, found.describe()+", whose changed files are back as uncommitted ones, without its deletions")
		failures = append(failures, clone.RestoreRefs(ctx, found.snapshot), s.salvage(ctx, own, dir, found.Snapshot))
	}
	if len(dropped) > 0 {
		s.missing = append(s.missing, fmt.Sprintf("the upstream of %s no longer has the commits that these built on: %s", nameOf(saved.Slot), strings.Join(dropped, ", ")))
	}
	return errors.Join(failures...)
}

// undoAttach removes the run's worktree and branch, which an attach has just made, if the agent had moved or renamed them.
func (s *Start) undoAttach(ctx context.Context, clone *worktree.Tree, into source, readings []reading, dropped []string) error {
	if !slices.ContainsFunc(readings, func(found reading) bool { return found.Main || !found.isWhole }) && worktree.Exists(filepath.Join(into.main, ".git")) {
		if err := clone.Run(ctx, "worktree", "remove", "--force", "--", into.main); err != nil {
			return err
		}
	}
	if branch := "refs/heads/" + s.spec.Branch; !readings[0].snapshot.HasRef(branch) && !slices.Contains(dropped, branch) {
		return clone.Run(ctx, "update-ref", "-d", branch)
	}
	return nil
}

// gitAt fails in a folder that has lost its repository, rather than find one above it.
func gitAt(dir string) worktree.Git {
	return worktree.Git{Dir: dir}.With("GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir))
}

func (s *Start) restoreWorktree(ctx context.Context, clone *worktree.Tree, dir string, snapshot worktree.Snapshot) error {
	if !worktree.Exists(filepath.Join(dir, ".git")) {
		if err := clone.Run(ctx, "worktree", "add", "--quiet", "--force", "--detach", "--no-checkout", "--", dir, snapshot.ID); err != nil {
			return err
		}
	}
	tree, _, err := worktree.Open(ctx, gitAt(dir))
	if err != nil || tree.Restore(ctx, snapshot) == nil {
		return err
	}
	// The agent may have committed a pointer whose bytes nobody has. It then comes back as a pointer.
	tree.Config = []git.Setting{{Key: "lfs.skipdownloaderrors", Value: "true"}}
	return tree.Restore(ctx, snapshot)
}

// salvage lays a snapshot's changed files over a worktree that an attach has made.
func (s *Start) salvage(ctx context.Context, own worktree.Git, dir, snapshot string) error {
	if !worktree.Exists(filepath.Join(dir, ".git")) {
		return fmt.Errorf("the files of %q are only in the save", dir)
	}
	files, err := savedFiles(ctx, own, snapshot)
	if err != nil {
		return err
	}
	index := s.path("index")
	scratch := gitAt(dir).With("GIT_INDEX_FILE=" + index)
	if err := errors.Join(os.RemoveAll(index), scratch.Given(worktree.JoinRecords(files)).Run(ctx, "update-index", "-z", "--index-info")); err != nil {
		return err
	}
	return scratch.Run(ctx, "checkout-index", "--all", "--force")
}

// Close lets the sandbox save.
func (s *Start) Close() {
	_ = os.RemoveAll(s.path("restoring")) // The next restore tries again.
	s.close()
}
