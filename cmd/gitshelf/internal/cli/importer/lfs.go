package importer

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
)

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
