package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// maxLinkBytes is the longest symlink target that macOS can check out.
const maxLinkBytes = 1023

// findings are the files that break a shelf's content rules.
type findings struct {
	oversize, submodules, escaping offenders
}

// CheckContent applies a shelf's content rules to every commit in the range,
// since a clone gets them all. It returns the manifests that they edit.
func (j Judge) CheckContent(ctx context.Context, r Range) (editedManifests []string, err error) {
	var found findings
	var edited offenders
	err = j.eachIntroduced(ctx, r, func(_ *odb.Node, change odb.Change) error {
		if manifest.IsManifest(change.Path) {
			edited.add(change.Path)
		}
		return j.inspect(change, &found)
	})
	if err != nil {
		return nil, err
	}
	return edited, j.refuseContent(found, r)
}

func (j Judge) eachIntroduced(ctx context.Context, r Range, visit func(*odb.Node, odb.Change) error) error {
	// Small trees can name each other so as to differ in a huge number of paths.
	budget := 4 * j.Limits.TreeEntries
	for _, commit := range r.Commits {
		err := j.Store.Introduced(commit, func(change odb.Change) error {
			budget--
			if budget < 0 {
				return refusal.New(gitshelf.ErrTooLarge, "the commits change more than %d paths in all", 4*j.Limits.TreeEntries).
					Fix("push older commits first, or start the server with a higher --max-tree-entries")
			}
			if err := ctx.Err(); err != nil || change.IsFolder() {
				return err
			}
			return visit(commit, change)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (j Judge) inspect(change odb.Change, found *findings) error {
	switch {
	case change.Deleted():
		return nil
	case change.New.Mode == filemode.Submodule:
		found.submodules.add(change.Path)
		return nil
	}
	size, err := j.Store.Size(change.New.Hash)
	switch {
	case err != nil:
		return err
	case size > j.Limits.ShelfBlobBytes:
		found.oversize.add(change.Path)
	case change.New.Mode != filemode.Symlink:
	case size > maxLinkBytes:
		found.escaping.add(change.Path)
	default:
		target, err := j.Store.Blob(change.New.Hash)
		if err != nil {
			return err
		}
		if !staysInside(change.Path, string(target)) {
			found.escaping.add(change.Path)
		}
	}
	return nil
}

// staysInside allows ".." only at the start of a target. After a name it could
// climb out of wherever another link leads, which no one link's text shows.
func staysInside(link, target string) bool {
	if target == "" || target[0] == '/' || strings.ContainsAny(target, "\x00\\") {
		return false
	}
	room := strings.Count(link, "/")
	for segment := range strings.SplitSeq(target, "/") {
		switch {
		case segment == "" || segment == ".":
		case segment == "..":
			room--
			if room < 0 {
				return false
			}
		case fold(segment) == ".git":
			return false
		default:
			room = 0
		}
	}
	return true
}

func (j Judge) refuseContent(found findings, r Range) error {
	var reasons []string
	code := gitshelf.ErrRefused
	if len(found.oversize) > 0 {
		code = gitshelf.ErrTooLarge
		reasons = append(reasons, "a file on a shelf may be "+humanize.IBytes(uint64(j.Limits.ShelfBlobBytes))+" at most: "+listPaths(found.oversize))
	}
	if len(found.submodules) > 0 {
		reasons = append(reasons, "a shelf takes no submodule or nested repository: "+listPaths(found.submodules))
	}
	if len(found.escaping) > 0 {
		reasons = append(reasons, fmt.Sprintf(`a symlink must stay inside the repository, by a relative path of up to %d bytes with ".." only at its start: %s`, maxLinkBytes, listPaths(found.escaping)))
	}
	if len(reasons) == 0 {
		return nil
	}
	paths := slices.Concat(found.oversize, found.submodules, found.escaping)
	refused := refusal.New(code, "%s", strings.Join(reasons, "; ")).Paths(paths...)
	switch {
	case j.Importing:
		return refused.Fix("rewrite the source's history without them (git lfs migrate import --everything --above=%d does it for large files), or import it with --kind plain", j.Limits.ShelfBlobBytes)
	case j.NoCheckout:
		return refused.Fix("leave those files out")
	}
	var steps []string
	advice := "deleting a file leaves it in history, so redo your unpushed commits as one"
	large, err := j.atTip(r, found.oversize)
	if err != nil {
		return err
	}
	if len(large) > 0 {
		advice += ", with large files in Git LFS"
		steps = append(steps, trackInLFS(large)...)
	}
	if others := slices.Concat(found.submodules, found.escaping); len(others) > 0 {
		advice += ", without those links (they stay on disk)"
		steps = append(steps, leaveOut(others))
	}
	return j.fix(refused, advice, r.redo(steps...)...)
}
