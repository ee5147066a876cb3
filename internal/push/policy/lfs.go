package policy

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/attributes"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

const installLFS = "git lfs install --local"

// CheckLFS refuses a commit that has a pointer without its bytes, or raw bytes
// where its own .gitattributes call for a pointer.
func (j Judge) CheckLFS(ctx context.Context, r Range) error {
	var raw, odd, dangling, oids offenders
	err := j.eachIntroduced(ctx, r, func(commit *odb.Node, change odb.Change) error {
		pointer, isPointer, err := lfs.PointerAt(j.Store, change.New)
		if err != nil {
			return err
		}
		if isPointer && !isCanonical(pointer, change.New) {
			isLFS, err := j.Attributes.IsLFS(commit.Tree, change.Path)
			if isLFS {
				odd.add(change.Path)
			}
			return err
		}
		if isPointer {
			present, err := j.LFS.Has(ctx, pointer)
			if !present {
				dangling.add(change.Path)
				oids.add(pointer.OID)
			}
			return err
		}
		// An import's landing mends what is left of these in its last commit.
		isRaw, err := j.isRaw(commit.Tree, change)
		if isRaw && !j.Importing {
			raw.add(change.Path)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case len(odd) > 0:
		return j.fix(refusal.New(gitshelf.ErrRefused, "these LFS pointers are not in the plain form that every git-lfs can check out: %s", listPaths(odd)).Paths(odd...),
			"leave them out, then add the files' own bytes with no LFS extension set up", r.redo(leaveOut(odd))...)
	case len(raw) > 0:
		remaining, err := j.atTip(r, raw)
		if err != nil {
			return err
		}
		return j.fix(refuseRaw(raw), "install git-lfs, and redo your unpushed commits as one with those files in it", r.redo(convert(remaining)...)...)
	case len(dangling) > 0:
		return j.refuseDangling(r, dangling, oids)
	}
	return nil
}

func isCanonical(pointer lfspointer.Pointer, entry odb.Entry) bool {
	return plumbing.ComputeHash(plumbing.BlobObject, pointer.Encode()) == entry.Hash
}

func (j Judge) refuseDangling(r Range, paths, oids []string) error {
	refused := refusal.New(gitshelf.ErrRefused, "the server has no Git LFS bytes for %s", listPaths(paths)).Paths(paths...)
	switch {
	case j.NoCheckout:
		return refused.Fix("send the file's own bytes instead of its pointer")
	case j.Importing:
		return refused.Fix("install git-lfs, run git lfs fetch --all in the source, and import again")
	}
	return j.fix(refused, fmt.Sprintf("if you lack the bytes too, leave the files out (%s); otherwise upload them", strings.Join(r.redo(leaveOut(paths)), "; ")),
		installLFS, "git lfs push --object-id origin "+strings.Join(oids, " "), pushTo(r.Ref))
}

func refuseRaw(paths []string) refusal.Draft {
	return refusal.New(gitshelf.ErrRefused, "%s sends %s to Git LFS, but the push has raw bytes there, which would leave every other checkout dirty",
		attributes.FileName, listPaths(paths)).Paths(paths...)
}

// isRaw reports whether a changed file needs to be a pointer and is none.
func (j Judge) isRaw(tree odb.ID, change odb.Change) (bool, error) {
	if !odb.IsRegular(change.New) ||
		j.isShelf() && manifest.IsManifest(change.Path) || path.Base(change.Path) == attributes.FileName {
		return false, nil
	}
	if isLFS, err := j.Attributes.IsLFS(tree, change.Path); err != nil || !isLFS {
		return false, err
	}
	if pointer, isPointer, err := lfs.PointerAt(j.Store, change.New); err != nil || isPointer && isCanonical(pointer, change.New) {
		return false, err
	}
	size, err := j.Store.Size(change.New.Hash)
	return size > 0, err
}

// EachRaw visits the files of to that need to be pointers and are none, given
// that from has no such file.
func (j Judge) EachRaw(ctx context.Context, from, to odb.ID, visit func(odb.Change) error) error {
	seen := map[string]bool{}
	return j.eachAffected(ctx, from, to, func(change odb.Change) error {
		if isRaw, err := j.isRaw(to, change); err != nil || !isRaw || seen[change.Path] {
			return err
		}
		seen[change.Path] = true
		return visit(change)
	})
}

// checkMergedLFS catches a pattern and a file that are each fine alone.
func (j Judge) checkMergedLFS(ctx context.Context, l Landing, merged odb.ID) error {
	var raw offenders
	err := j.EachRaw(ctx, l.OldTip.Tree, merged, func(change odb.Change) error {
		raw.add(change.Path)
		return nil
	})
	if err != nil || len(raw) == 0 {
		return err
	}
	if j.NoCheckout {
		return refuseRaw(raw).Fix("commit again with %s as base", l.OldTip.ID)
	}
	if forbidden := slices.DeleteFunc(slices.Clone(raw), j.Caller.MayWrite); len(forbidden) > 0 {
		return refuseRaw(forbidden).Fix("this token may not convert those files, so move your pattern to a %s in your own folder", attributes.FileName)
	}
	return j.fix(refuseRaw(raw), "install git-lfs and convert them", l.commands("Move files to LFS", convert(raw)...)...)
}

func appendLine(file, line string) string {
	return `printf '\n%s\n' ` + shell.Quote(line) + " >> " + shell.Quote(file)
}

// atTip keeps the paths that the range's last commit has.
func (j Judge) atTip(r Range, paths []string) (present []string, err error) {
	for _, path := range paths {
		entry, err := j.Store.Find(r.Tip.Tree, path)
		if err != nil {
			return nil, err
		}
		if entry.Mode.IsFile() {
			present = append(present, path)
		}
	}
	return present, nil
}

// convert returns the steps that stage files at LFS paths as pointers.
func convert(paths []string) []string {
	if len(paths) == 0 {
		return nil
	}
	return []string{installLFS, "git add --renormalize -- " + pathspecs(paths)}
}

// trackInLFS returns the steps that send files to LFS and stage them. Each is
// tracked in its own folder, which the token may write if it may write the file.
func trackInLFS(paths []string) []string {
	var steps, attributeFiles []string
	for _, name := range paths {
		file, line := attributes.Track(name)
		attributeFiles = append(attributeFiles, file)
		if folder, base := path.Split(name); shell.Quote(base) == base {
			steps = append(steps, "git -C "+shell.Quote(path.Clean(folder))+" lfs track -- "+base)
		} else {
			// git lfs track mangles some names.
			steps = append(steps, appendLine(file, line))
		}
	}
	slices.Sort(attributeFiles)
	return slices.Concat(steps, []string{"git add -- " + pathspecs(slices.Compact(attributeFiles))}, convert(paths))
}
