package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
)

// ErrNoSnapshot means that a commit was not made by this version's Capture.
var ErrNoSnapshot = errors.New("the commit is no snapshot that this version can read")

// Snapshot is what Capture stored.
type Snapshot struct {
	ID string
	state
	// Base is the commit that HEAD was at, or "" if there was none.
	Base string
}

// Snapshot reads the one at a commit.
func (g Git) Snapshot(ctx context.Context, commit string) (Snapshot, error) {
	s := Snapshot{ID: commit}
	parents, err := g.Lines(ctx, "rev-parse", commit+"^@")
	if err != nil {
		return s, err
	}
	var text string
	if len(parents) > 0 {
		text = g.Ask(ctx, "cat-file", "blob", parents[len(parents)-1]+":"+stateFile)
	}
	if json.Unmarshal([]byte(text), &s.state) != nil || !s.sound() {
		return s, ErrNoSnapshot
	}
	if len(parents) > 1 {
		s.Base = parents[0]
	}
	return s, nil
}

// Needs returns the objects without whose whole history the snapshot's worktree cannot be restored.
func (s Snapshot) Needs() []string {
	return slices.DeleteFunc(append([]string{s.ID + "^{tree}", s.Base}, s.Stages[:]...), func(id string) bool { return id == "" })
}

// Prune drops the refs and stashes whose commit is not wanted, and names them.
func (s *Snapshot) Prune(wants func(commit string) bool) (dropped []string) {
	s.Refs = slices.DeleteFunc(s.Refs, func(ref savedRef) bool {
		commit := ref.ID
		if object, ok := strings.CutPrefix(string(ref.Tag), "object "); ok {
			commit, _, _ = strings.Cut(object, "\n")
		}
		isWanted := fullID.MatchString(commit) && wants(commit)
		if !isWanted {
			dropped = append(dropped, ref.Name)
		}
		return !isWanted
	})
	s.Stashes = slices.DeleteFunc(s.Stashes, func(saved stash) bool {
		isWanted := wants(saved.ID)
		if !isWanted {
			dropped = append(dropped, fmt.Sprintf("the stash %q", saved.Message))
		}
		return !isWanted
	})
	return dropped
}

// HasRef reports whether the snapshot has the ref.
func (s Snapshot) HasRef(name string) bool {
	return slices.ContainsFunc(s.Refs, func(ref savedRef) bool { return ref.Name == name })
}

// RestoreRefs is Restore for only the refs and the stashes.
func (t *Tree) RestoreRefs(ctx context.Context, s Snapshot) error {
	r := restorer{Tree: t, state: s.state}
	if err := r.restoreRefs(ctx); err != nil {
		return err
	}
	return r.restoreStashes(ctx)
}

// restorer gives a checkout a state that was captured.
type restorer struct {
	*Tree
	state
	id string
}

// Restore overwrites the checkout with a snapshot. It can be repeated.
func (t *Tree) Restore(ctx context.Context, s Snapshot) error {
	r := restorer{Tree: t, state: s.state, id: s.ID}
	steps := []func(context.Context) error{
		r.restoreSparseness, r.restoreFiles, r.restoreOutliers, r.restoreRefs, r.restoreHead, r.restoreStashes, r.restoreIndex, r.restoreOperation,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *restorer) restoreFiles(ctx context.Context) error {
	return r.Run(ctx, "read-tree", "--reset", "-u", r.id)
}

func (r *restorer) restoreRefs(ctx context.Context) error {
	for _, ref := range r.Refs {
		if ref.Tag != nil {
			if err := r.Given(string(ref.Tag)).Run(ctx, "hash-object", "-w", "-t", "tag", "--stdin"); err != nil {
				return err
			}
		}
		if err := r.restoreRef(ctx, ref); err != nil {
			return err
		}
		if branch, ok := strings.CutPrefix(ref.Name, "refs/heads/"); ok && ref.Upstream != "" {
			_ = r.Run(ctx, "branch", "--quiet", "--set-upstream-to="+ref.Upstream, "--", branch) // the upstream may be gone
		}
	}
	return nil
}

func (r *restorer) restoreHead(ctx context.Context) error {
	if fullID.MatchString(r.Head) {
		return r.Run(ctx, "update-ref", "--no-deref", "HEAD", r.Head)
	}
	return r.Run(ctx, "symbolic-ref", "HEAD", r.Head)
}

// restoreRef takes main through the commit that it rewrote, so that its reflog shows the rewrite.
func (r *restorer) restoreRef(ctx context.Context, ref savedRef) error {
	// A purge may have taken that commit.
	if ref.Name != "refs/heads/main" || r.Rewritten == "" || !r.Contains(ctx, r.Ask(ctx, "rev-parse", "--symbolic-full-name", "main@{upstream}"), r.Rewritten) {
		return r.Run(ctx, "update-ref", "-m", shelfclone.RestoreMessage, ref.Name, ref.ID)
	}
	if err := r.Run(ctx, "update-ref", "-m", shelfclone.RestoreMessage, ref.Name, r.Rewritten); err != nil {
		return err
	}
	return r.Run(ctx, "update-ref", "-m", "rewritten before it was parked", ref.Name, ref.ID)
}

func (r *restorer) restoreStashes(ctx context.Context) error {
	present, err := r.listStashes(ctx)
	for _, saved := range r.Stashes {
		if err == nil && !slices.Contains(present, saved) {
			err = r.Run(ctx, "stash", "store", "--message="+saved.Message, saved.ID)
		}
	}
	return err
}

func (r *restorer) restoreIndex(ctx context.Context) error {
	if err := r.Run(ctx, "read-tree", "--reset", r.Stages[0]); err != nil {
		return err
	}
	var records, announced []string
	for stage, commit := range r.Stages {
		if stage == 0 || commit == "" {
			continue
		}
		entries, err := r.Records(ctx, "ls-tree", "-r", "-z", commit)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			// "MODE TYPE ID\tPATH"
			header, name, _ := strings.Cut(entry, "\t")
			fields := strings.Fields(header)
			records = append(records, fmt.Sprintf("%s %s %d\t%s", fields[0], fields[2], stage, name))
		}
	}
	for _, name := range r.IntentToAdd {
		if !Exists(filepath.Join(r.Dir, string(name))) {
			continue // a purge took it
		}
		announced, records = append(announced, string(name)), append(records, "0 "+strings.Repeat("0", len(r.id))+"\t"+string(name))
	}
	if err := r.Given(JoinRecords(records)).Run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if err := r.OnPaths(ctx, announced, "add", "--intent-to-add", "--force"); err != nil {
		return err
	}
	if err := r.Run(ctx, "update-index", "-q", "--unmerged", "--refresh"); !ExitedWith(err, 1) {
		return err
	}
	return nil
}

func (r *restorer) restoreOperation(ctx context.Context) error {
	for _, file := range r.Stopped {
		content, err := r.Output(ctx, "cat-file", "blob", file.Blob)
		if err != nil {
			return err
		}
		name := filepath.Join(r.GitDir, file.Path)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}
