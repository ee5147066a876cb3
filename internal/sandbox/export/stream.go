// Package export is the sandbox's side of publishing. It streams a slot's
// branch, notes what was published, and finds the work that was not.
//
// A stream is a Header as one line of JSON, the bytes of the LFS objects that
// it lists, and a git bundle. The bundle is absent when the publisher has the commit.
package export

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// maxEarlier is how much of the branch's reflog a header carries.
const maxEarlier = 10_000

// Request asks for a slot's branch.
type Request struct {
	Slot string `json:"slot"`
	// Have lists commits whose history the publisher holds.
	Have []string `json:"have,omitempty"`
	// HaveLFS lists the LFS objects that it has uploaded before.
	HaveLFS []string `json:"haveLfs,omitempty"`
}

// Header starts a stream.
type Header struct {
	// Commit is the tip of the branch.
	Commit string `json:"commit"`
	// Published is the commit of the last receipt, or "". The bundle has it too.
	Published string `json:"published,omitempty"`
	// Earlier lists where the branch has been in this checkout. Since those in
	// Amended, it has moved only by commits, amendments and merges.
	Earlier []string `json:"earlier,omitempty"`
	Amended []string `json:"amended,omitempty"`
	// Strays are the agent's commits that the branch lacks.
	Strays []Stray `json:"strays,omitempty"`
	// Rebasing is set while the branch's folder is in the middle of a rebase.
	Rebasing bool `json:"rebasing,omitempty"`
	// Uncommitted counts the changed and untracked files of the branch's worktree.
	Uncommitted int `json:"uncommitted,omitempty"`
	// Unchecked is set when git could not count them.
	Unchecked bool `json:"unchecked,omitempty"`
	// OffBranch is set when that worktree has something else checked out.
	OffBranch bool                 `json:"offBranch,omitempty"`
	LFS       []lfspointer.Pointer `json:"lfs,omitempty"`
}

// Stream writes the branch of the slot that request names.
func Stream(ctx context.Context, spec sandbox.Spec, request Request, w io.Writer) error {
	c, err := find(ctx, spec, request.Slot)
	if err != nil {
		return err
	}
	header, err := c.describe()
	if err != nil {
		return err
	}
	return c.stream(header, request, w)
}

func (c clone) stream(header Header, request Request, w io.Writer) error {
	have, err := c.git.Commits(request.Have...)
	if err != nil {
		return err
	}
	storage, err := c.lfsStorage()
	if err != nil {
		return err
	}
	if header.LFS, err = c.git.LFSObjects(header.Commit, have); err != nil {
		return err
	}
	// Upstream may have an object that is absent here. The publisher asks it.
	header.LFS = slices.DeleteFunc(header.LFS, func(object lfspointer.Pointer) bool {
		info, err := os.Stat(object.PathIn(storage))
		return err != nil || info.Size() != object.Size || slices.Contains(request.HaveLFS, object.OID)
	})
	if err := json.NewEncoder(w).Encode(header); err != nil {
		return err
	}
	for _, object := range header.LFS {
		if err := copyFile(w, object.PathIn(storage), object.Size); err != nil {
			return fmt.Errorf("send LFS object %s: %w", object.OID, err)
		}
	}
	return c.bundle(header, have, w)
}

func (c clone) describe() (header Header, err error) {
	if header.Commit, err = c.git.Ref(c.ref()); err != nil {
		return header, err
	}
	if header.Commit == "" {
		return header, refusal.Failure("the branch %s of slot %s has no commit", c.spec.Branch, c.slot.Name).
			Fix("make it from what is checked out, once that has a commit:\n"+
				"  gitshelf workspace exec %s -- git -C %s checkout -B %s", shell.Quote(c.spec.Name), shell.Quote(c.spec.BranchDir(c.slot)), shell.Quote(c.spec.Branch))
	}
	if err := c.recall(&header, c.spec.Branch); err != nil {
		return header, err
	}
	trees, err := c.worktrees()
	if err != nil {
		return header, err
	}
	if header.Strays, err = c.strays(header.Commit, trees); err != nil {
		return header, err
	}
	at := slices.IndexFunc(trees, func(tree worktree) bool { return tree.branch == c.ref() })
	dir := c.spec.BranchDir(c.slot)
	header.OffBranch = at < 0
	if header.OffBranch {
		header.Rebasing = c.isRebasing()
	} else {
		dir = trees[at].dir
	}
	// A broken worktree is no reason to strand the commits.
	header.Uncommitted, err = uncommitted(c.ctx, dir)
	header.Unchecked = err != nil
	return header, nil
}

// addition is a reflog's line for a move that keeps the branch's work, or amends it.
var addition = regexp.MustCompile(`^(commit|merge|cherry-pick|revert)\b`)

// recall fills in where a local branch has been. It is "" for a commit that is pushed by itself.
func (c clone) recall(header *Header, branch string) (err error) {
	if header.Published, err = c.git.Commit(publishedRef); err != nil {
		return err
	}
	if header.Published != "" {
		header.Earlier = []string{header.Published}
	}
	if branch == "" {
		return nil
	}
	moves, err := c.git.Lines(nil, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", fmt.Sprint("--max-count=", maxEarlier), heads+branch, "--")
	onlyAdded := true
	for _, move := range moves {
		id, how, _ := strings.Cut(move, " ")
		header.Earlier = append(header.Earlier, id)
		if onlyAdded {
			header.Amended = append(header.Amended, id)
		}
		onlyAdded = onlyAdded && addition.MatchString(how)
	}
	return err
}

func (c clone) lfsStorage() (string, error) {
	storage, err := c.git.Text(nil, "config", "--default=lfs", "--get", "lfs.storage")
	if err != nil || filepath.IsAbs(storage) {
		return storage, err
	}
	gitDir, err := c.git.Text(nil, "rev-parse", "--path-format=absolute", "--git-common-dir")
	return filepath.Join(gitDir, storage), err
}

func copyFile(w io.Writer, path string, size int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.CopyN(w, file, size)
	return err
}

// bundle writes the header itself. git bundle wants a ref for each tip, and what is
// pushed may have none, or one that has moved since the stream's header was written.
func (c clone) bundle(header Header, have []string, w io.Writer) error {
	tips, refs := []string{header.Commit}, header.Commit+" "+c.ref()+"\n"
	if header.Published != "" {
		tips, refs = append(tips, header.Published), refs+header.Published+" "+publishedRef+"\n"
	}
	added, err := c.git.Walk(tips, have, "--boundary")
	if err != nil || len(added) == 0 {
		return err
	}
	start := "# v2 git bundle\n"
	for _, line := range added {
		if isPrerequisite := line[0] == '-'; isPrerequisite {
			start += line + "\n"
		}
	}
	if _, err := io.WriteString(w, start+refs+"\n"); err != nil {
		return err
	}
	revisions := append(gitquery.Not(have...), tips...)
	return c.git(gitquery.Input(revisions), w, "pack-objects", "--quiet", "--stdout", "--revs", "--thin", "--delta-base-offset")
}
