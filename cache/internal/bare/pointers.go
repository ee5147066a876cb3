package bare

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
)

// Has reports whether an LFS object is cached.
func (r Repo) Has(o lfspointer.Pointer) bool {
	_, err := os.Stat(r.ObjectPath(o))
	return err == nil
}

// PointsTo reports whether some file of the repository is the object's pointer.
func (r Repo) PointsTo(ctx context.Context, object lfspointer.Pointer) (bool, error) {
	blob, err := r.pipe(ctx, string(object.Encode()), "hash-object", "--stdin")
	if err == nil {
		err = r.git("cat-file", "-e", blob).Run(ctx)
	}
	if git.Exited(err, 1) {
		return false, nil
	}
	return err == nil, err
}

func (r Repo) pipe(ctx context.Context, stdin string, args ...string) (string, error) {
	process := r.git(args...)
	process.Stdin = strings.NewReader(stdin)
	return process.Text(ctx)
}

// Missing are LFS objects that the cache lacks. A checkout can do without the optional ones.
type Missing struct{ Needed, Optional []lfspointer.Pointer }

// MissingObjects lists those of a sandbox's checkouts.
func (r Repo) MissingObjects(ctx context.Context, wanted mount.Wanted) (missing Missing, _ error) {
	if wanted.SkipLFS {
		return missing, nil
	}
	commits, err := r.commitsWithLFS(ctx, wanted)
	if err != nil {
		return missing, err
	}
	for _, commit := range commits {
		selection, err := lfsstore.ReadSelection(r.query(ctx), commit)
		if err != nil {
			return missing, err
		}
		blobs, err := r.filteredBlobs(ctx, commit, selection, wanted.Checkout)
		if err != nil {
			return missing, err
		}
		objects, err := r.objectsOf(ctx, blobs)
		if err != nil {
			return missing, err
		}
		list := &missing.Needed
		if selection.Optional || wanted.OptionalLFS {
			list = &missing.Optional
		}
		*list = append(*list, slices.DeleteFunc(objects, r.Has)...)
	}
	return missing, nil
}

// commitsWithLFS reads only trees and attributes, which spares most repositories the rest.
func (r Repo) commitsWithLFS(ctx context.Context, wanted mount.Wanted) ([]string, error) {
	found, err := r.Resolve(ctx, wanted)
	commits := strings.Fields(found.Head + " " + found.Start + " " + found.Review)
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	slices.Sort(commits)
	commits = slices.Compact(commits)
	grep := slices.Concat([]string{"grep", "--files-with-matches", "--fixed-strings", "filter=lfs"}, commits, []string{"--", ":(glob)**/.gitattributes"})
	files, err := r.git(grep...).Text(ctx)
	if git.Exited(err, 1) {
		return nil, nil
	}
	return slices.DeleteFunc(commits, func(commit string) bool { return !strings.Contains(files, commit+":") }), err
}

func (r Repo) objectsOf(ctx context.Context, blobs string) (objects []lfspointer.Pointer, err error) {
	sizes, err := r.pipe(ctx, blobs, "cat-file", "--batch-check=%(objectsize) %(objectname)")
	if err != nil {
		return nil, err
	}
	var small strings.Builder
	for line := range strings.Lines(sizes) {
		length, id, _ := strings.Cut(line, " ")
		if n, err := strconv.Atoi(length); err == nil && n < lfspointer.MaxBytes {
			small.WriteString(id)
		}
	}
	texts, err := r.pipe(ctx, small.String(), "cat-file", "--batch")
	// Each is "ID blob SIZE", a line ending, the bytes and another.
	for texts != "" {
		header, rest, _ := strings.Cut(texts, "\n")
		length, _ := strconv.Atoi(header[strings.LastIndex(header, " ")+1:])
		length = min(length, len(rest))
		if object, ok := lfspointer.Parse([]byte(rest[:length])); ok && object.Size > 0 {
			objects = append(objects, object)
		}
		texts = strings.TrimPrefix(rest[length:], "\n")
	}
	return objects, err
}

// filteredBlobs lists, one to a line, the files that a checkout gives to LFS.
// Another that looks like a pointer, as a sample may, need have no object.
func (r Repo) filteredBlobs(ctx context.Context, commit string, selection lfsstore.Selection, checkout mount.Checkout) (string, error) {
	// Attributes are read through an index, of a work tree that stays empty.
	scratch, err := os.MkdirTemp("", "gitshelf-index")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	process := r.git("read-tree", commit)
	process.Dir, process.Litter = scratch, scratch
	process.Env = []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index"), "GIT_WORK_TREE=" + scratch}
	if err := process.Run(ctx); err != nil {
		return "", err
	}
	// list returns the id and the path of each such file that a pattern matches, or with none of all.
	list := func(patterns []string) (map[string]bool, error) {
		process.Args = []string{"ls-files", "-z", "--cached", "--format=%(objectname) %(path)"}
		for _, pattern := range patterns {
			process.Args = append(process.Args, "--ignored", "--exclude="+pattern)
		}
		process.Args = append(process.Args, "--", ":(attr:filter=lfs)")
		listing, err := process.Text(ctx)
		files := map[string]bool{}
		for file := range strings.SplitSeq(listing, "\x00") {
			files[file] = true
		}
		return files, err
	}
	included, err := list(selection.Include)
	var excluded map[string]bool
	if err == nil && selection.Exclude != nil {
		excluded, err = list(selection.Exclude)
	}
	var blobs strings.Builder
	for file := range included {
		if id, path, ok := strings.Cut(file, " "); ok && !excluded[file] && checkout.Has(path) {
			blobs.WriteString(id + "\n")
		}
	}
	return blobs.String(), err
}
