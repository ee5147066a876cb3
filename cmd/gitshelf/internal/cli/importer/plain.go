package importer

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
)

// refsPerPush is well under the server's default limit.
const refsPerPush = 500

// pushPlain sends every branch and tag, and forces none.
func (t transfer) pushPlain(ctx context.Context) (int, error) {
	refs, err := t.newRefs(ctx)
	if err != nil {
		return 0, err
	}
	var refused error
	for _, batch := range batches(refs, t.defaultBranch(ctx, refs)) {
		refspecs := make([]string, len(batch))
		for i, ref := range batch {
			refspecs[i] = ref + ":" + ref
		}
		// One ref that has diverged does not hold back the rest.
		if err := t.push(ctx, nil, refspecs...); err != nil {
			refused = err
		}
	}
	return len(refs), usergit.Explain(refused, refusal.New(gitshelf.ErrRefused, "%s did not take every ref; none was overwritten", t.project.Name).
		Fix("mend what git says above and run the command again; a ref that differs in the project needs a merge, or a new name in the source"))
}

// batches sends first alone, because the first branch that an empty project
// gets becomes its default.
func batches(refs []string, first string) [][]string {
	i := slices.Index(refs, first)
	if i < 0 {
		return slices.Collect(slices.Chunk(refs, refsPerPush))
	}
	return slices.AppendSeq([][]string{{first}}, slices.Chunk(slices.Concat(refs[:i], refs[i+1:]), refsPerPush))
}

// defaultBranch guesses when the source's HEAD is detached or names no branch.
func (t transfer) defaultBranch(ctx context.Context, refs []string) string {
	head, _ := t.git.Ask(ctx, "symbolic-ref", "HEAD")
	for _, candidate := range []string{head, "refs/heads/main", "refs/heads/master"} {
		if slices.Contains(refs, candidate) {
			return candidate
		}
	}
	return ""
}

// newRefs leaves out what the project has already, or has built upon.
func (t transfer) newRefs(ctx context.Context) ([]string, error) {
	listing, err := t.git.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads/", "refs/tags/")
	if err != nil {
		return nil, err
	}
	present, err := t.projectRefs(ctx)
	if err != nil {
		return nil, err
	}
	fetchBranches := sync.OnceValue(func() error { return t.fetch(ctx, "*") })
	var refs []string
	for line := range strings.Lines(listing) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		theirs := present[name]
		if theirs == id {
			continue
		}
		if theirs != "" && strings.HasPrefix(name, "refs/heads/") {
			if err := fetchBranches(); err != nil {
				return nil, err
			}
			if t.isAncestor(ctx, id, theirs) {
				continue
			}
		}
		refs = append(refs, name)
	}
	return refs, nil
}

// projectRefs returns object ids by ref name.
func (t transfer) projectRefs(ctx context.Context) (map[string]string, error) {
	refs, err := t.server.ListRefs(ctx, t.project.Name)
	ids := make(map[string]string, len(refs))
	for _, ref := range refs {
		ids[ref.Name] = ref.ID
	}
	return ids, err
}

// blobsPerRead bounds memory at a few megabytes.
const blobsPerRead = 4096

// pointerBlob matches an LFS pointer in the output of git cat-file --batch.
var pointerBlob = regexp.MustCompile(`(?m)^[0-9a-f]{40} blob \d+\nversion https://\S+/spec/v1\n(ext-.*\n)*oid sha256:[0-9a-f]{64}$`)

// holdsPointers looks at the history's content, so it needs no git-lfs, and is
// not misled by attributes that no file matches.
func holdsPointers(ctx context.Context, user usergit.Git) (bool, error) {
	small, err := user.Run(ctx, "rev-list", "--all", "--objects", "--no-object-names", "--filter-provided-objects",
		"--filter=object:type=blob", "--filter=blob:limit=1024")
	if err != nil {
		return false, err
	}
	for ids := range slices.Chunk(strings.Fields(small), blobsPerRead) {
		blobs, err := user.WithInput(strings.Join(ids, "\n")+"\n").Run(ctx, "cat-file", "--batch")
		if err != nil || pointerBlob.MatchString(blobs) {
			return err == nil, err
		}
	}
	return false, nil
}

// lfsRevisions limits git-lfs to the history that is imported; none means every ref.
func lfsRevisions(kind gitshelf.Kind) []string {
	if kind == gitshelf.KindShelf {
		return []string{"HEAD"}
	}
	return nil
}

// fetchLargeFiles copies the LFS objects of the whole history, and reports whether there are any.
func fetchLargeFiles(ctx context.Context, user usergit.Git, kind gitshelf.Kind, name string) (bool, error) {
	if found, err := holdsPointers(ctx, user); !found {
		return false, err
	}
	if !user.HasLFS(ctx) {
		return false, refusal.Invalid("%q keeps files in Git LFS, and their bytes cannot be copied without git-lfs", name).
			Fix("%s, and run the command again", usergit.InstallLFS)
	}
	_, err := user.Run(ctx, append([]string{"lfs", "fetch", "--all", "origin"}, lfsRevisions(kind)...)...)
	return true, usergit.Explain(err, refusal.Invalid("git-lfs could not read every large file of %q", name).
		Fix("if it is a checkout, run git lfs fetch --all there first; otherwise mend what git-lfs says above"))
}

// pushLargeFiles goes before the refs, since the server refuses a pointer without its bytes.
func (t transfer) pushLargeFiles(ctx context.Context) error {
	// The source's .lfsconfig may name its old host.
	endpoint := t.server.CloneURL(t.project) + "/info/lfs"
	user := t.git.With(git.Setting{Key: "lfs.url", Value: endpoint}, git.Setting{Key: "lfs.pushurl", Value: endpoint},
		git.Setting{Key: "lfs.locksverify", Value: "false"})
	_, err := user.Run(ctx, append([]string{"lfs", "push", "--all", t.server.CloneURL(t.project)}, lfsRevisions(t.project.Kind)...)...)
	return usergit.Explain(err, refusal.New(gitshelf.ErrRefused, "%s did not take every large file", t.project.Name).
		Fix("mend what git-lfs says above, and run the command again"))
}
