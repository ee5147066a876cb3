package shelf

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
)

// restorer gives a checkout a state that was captured.
type restorer struct {
	*checkout
	state
	ref gitshelf.Ref
}

// restore goes on with an attempt that was cut short when resumed is set.
func (c *checkout) restore(ctx context.Context, ref gitshelf.Ref, resumed bool) error {
	r := restorer{checkout: c, ref: ref}
	// The branches too, by which git knows what is pushed.
	if err := c.run(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--", c.remote,
		"+"+ref.ID+":"+transitRef, "+refs/heads/*:refs/remotes/"+c.remote+"/*"); err != nil {
		return err
	}
	defer c.dropTransit(ctx)
	if err := r.load(ctx); err != nil {
		return err
	}
	if err := r.checkRoom(ctx, resumed); err != nil {
		return err
	}
	if err := c.hold(ref, false); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{r.restoreFiles, r.restoreRefs, r.restoreStashes, r.restoreIndex, r.restoreOperation} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return c.hold(ref, true)
}

func (r *restorer) load(ctx context.Context) error {
	parents, err := r.lines(ctx, "rev-parse", r.ref.ID+"^@")
	if err != nil {
		return err
	}
	var text string
	if len(parents) > 0 {
		text = r.ask(ctx, "cat-file", "blob", parents[len(parents)-1]+":"+stateFile)
	}
	if json.Unmarshal([]byte(text), &r.state) != nil || !r.sound() {
		return refusal.New(gitshelf.ErrRefused, "%s", r.ref.Name+" was not parked by this version of gitshelf-sandbox").
			Fix("%s", "take its files as a branch:\n  "+r.command("fetch "+shell.Quote(r.remote)+" "+shell.Quote(r.ref.Name+":refs/heads/parked")))
	}
	return nil
}

// checkRoom refuses to overwrite work that the checkout has of its own.
func (r *restorer) checkRoom(ctx context.Context, resumed bool) error {
	var replaced []string
	for _, ref := range r.Refs {
		replaced = append(replaced, ref.Name)
	}
	own, err := r.hasWorkBeyond(ctx, r.ref, replaced...)
	if err == nil && !own && !resumed {
		var uncommitted []string
		uncommitted, err = r.edited(ctx)
		own = len(uncommitted) > 0 || r.operation() != ""
	}
	if err != nil || !own {
		return err
	}
	return refusal.New(gitshelf.ErrConflict, "the checkout has unpushed work of its own, which the parked work would overwrite").
		Fix("save that first:\n  gitshelf-sandbox sync -m 'Save work in progress'\n  gitshelf-sandbox unpark %s", shell.Quote(r.ref.Name))
}

// hasWorkBeyond reports whether the files, HEAD or the given refs hold something
// that is neither pushed nor in the parked work.
func (c *checkout) hasWorkBeyond(ctx context.Context, parked gitshelf.Ref, refs ...string) (bool, error) {
	uncommitted, err := c.edited(ctx)
	if err != nil {
		return false, err
	}
	// git removes a file before it writes it.
	onDisk := slices.DeleteFunc(uncommitted, func(name string) bool { return !exists(filepath.Join(c.dir, name)) })
	if own, err := c.differing(ctx, onDisk, parked.ID); err != nil || len(own) > 0 {
		return true, err
	}
	commits, err := c.line(ctx, slices.Concat([]string{"rev-list", "--max-count=1", "--ignore-missing", "HEAD"}, refs,
		[]string{"--not", "--remotes=" + c.remote, parked.ID, "--"})...)
	return commits != "", err
}

func (r *restorer) restoreFiles(ctx context.Context) error {
	return r.run(ctx, "read-tree", "--reset", "-u", r.ref.ID)
}

func (r *restorer) restoreRefs(ctx context.Context) error {
	for _, ref := range r.Refs {
		if ref.Tag != nil {
			if err := r.given(string(ref.Tag)).run(ctx, "hash-object", "-w", "-t", "tag", "--stdin"); err != nil {
				return err
			}
		}
		if err := r.restoreRef(ctx, ref); err != nil {
			return err
		}
		if branch, ok := strings.CutPrefix(ref.Name, "refs/heads/"); ok && ref.Upstream != "" {
			_ = r.run(ctx, "branch", "--quiet", "--set-upstream-to="+ref.Upstream, "--", branch) // the upstream may be gone
		}
	}
	if fullID.MatchString(r.Head) {
		return r.run(ctx, "update-ref", "--no-deref", "HEAD", r.Head)
	}
	return r.run(ctx, "symbolic-ref", "HEAD", r.Head)
}

// restoreRef takes main through the commit that it rewrote, so that its reflog shows the rewrite.
func (r *restorer) restoreRef(ctx context.Context, ref savedRef) error {
	// A purge may have taken that commit.
	if ref.Name != mainRef || r.Rewritten == "" || !r.contains(ctx, r.remoteMain(), r.Rewritten) {
		return r.run(ctx, "update-ref", "-m", shelfclone.RestoreMessage, ref.Name, ref.ID)
	}
	if err := r.run(ctx, "update-ref", "-m", shelfclone.RestoreMessage, ref.Name, r.Rewritten); err != nil {
		return err
	}
	return r.run(ctx, "update-ref", "-m", "rewritten before it was parked", ref.Name, ref.ID)
}

func (r *restorer) restoreStashes(ctx context.Context) error {
	present, err := r.stashes(ctx)
	for _, saved := range r.Stashes {
		if err == nil && !slices.Contains(present, saved) {
			err = r.run(ctx, "stash", "store", "--message="+saved.Message, saved.ID)
		}
	}
	return err
}

func (r *restorer) restoreIndex(ctx context.Context) error {
	if err := r.run(ctx, "read-tree", "--reset", r.Stages[0]); err != nil {
		return err
	}
	var records, announced []string
	for stage, commit := range r.Stages {
		if stage == 0 || commit == "" {
			continue
		}
		entries, err := r.records(ctx, "ls-tree", "-r", "-z", commit)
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
		if !exists(filepath.Join(r.dir, string(name))) {
			continue // a purge took it
		}
		announced, records = append(announced, string(name)), append(records, "0 "+strings.Repeat("0", len(r.ref.ID))+"\t"+string(name))
	}
	if err := r.given(joinRecords(records)).run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if err := r.onPaths(ctx, announced, "add", "--intent-to-add", "--force"); err != nil {
		return err
	}
	if err := r.run(ctx, "update-index", "-q", "--unmerged", "--refresh"); !exitedWith(err, 1) {
		return err
	}
	return nil
}

func (r *restorer) restoreOperation(ctx context.Context) error {
	for _, file := range r.Operation {
		content, err := r.output(ctx, "cat-file", "blob", file.Blob)
		if err != nil {
			return err
		}
		name := filepath.Join(r.gitDir, file.Path)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}
