package importer

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// LargeFile is one version of a file in Git LFS.
type LargeFile struct {
	// Path is one at which the history has it.
	Path string `json:"path"`
	OID  string `json:"oid"`
}

// pointersPerRead bounds memory at a few megabytes.
const pointersPerRead = 4096

// largeFiles looks at the content of the revisions, so it needs no git-lfs, and
// is not misled by attributes that no file matches.
func (s source) largeFiles(ctx context.Context, revisions ...string) (files []LargeFile, _ error) {
	small, err := s.git.Run(ctx, append([]string{"rev-list", "--objects", "--filter-provided-objects",
		"--filter=object:type=blob", "--filter=blob:limit=1024"}, revisions...)...)
	if err != nil {
		return nil, err
	}
	var ids []string
	paths := map[string]string{}
	for line := range strings.Lines(small) {
		id, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		ids, paths[id] = append(ids, id), path
	}
	err = s.eachBlob(ctx, ids, pointersPerRead, func(id string, content []byte) {
		if pointer, ok := lfspointer.Parse(content); ok {
			files = append(files, LargeFile{paths[id], pointer.OID})
		}
	})
	return files, err
}

// lfsRevisions limits git-lfs to the history that is imported; none means every ref.
func lfsRevisions(kind gitshelf.Kind) []string {
	if kind == gitshelf.KindShelf {
		return []string{"HEAD"}
	}
	return nil
}

// fetchLargeFiles copies the LFS objects of the whole history. It reports whether
// there are any, and those that the request lets it do without.
func (s source) fetchLargeFiles(ctx context.Context, r Request) (found bool, lost []LargeFile, _ error) {
	files, err := s.largeFiles(ctx, "--all")
	if err != nil || len(files) == 0 {
		return false, nil, err
	}
	if !s.git.HasLFS(ctx) {
		return true, nil, refusal.Invalid("%q keeps files in Git LFS, and their bytes cannot be copied without git-lfs", s.name).
			Fix("%s, and run the command again", usergit.InstallLFS)
	}
	_, err = s.reader.Run(ctx, append([]string{"lfs", "fetch", "--all", "origin"}, lfsRevisions(r.Kind)...)...)
	if err == nil || ctx.Err() != nil {
		return true, nil, err
	}
	if lost = slices.DeleteFunc(files, s.holds); !r.SkipLostLFS || len(lost) == 0 {
		return true, nil, usergit.Explain(err, refusal.Invalid("git-lfs could not read every large file of %q", s.name).
			Fix("if it is a checkout, run git lfs fetch --all there first; otherwise mend what git-lfs says above; "+
				"if an old version is lost for good, import with --kind plain --skip-lost-lfs"))
	}
	return true, lost, s.checkTip(ctx)
}

func (s source) holds(file LargeFile) bool {
	_, err := os.Stat(filepath.Join(s.gitDir(), "lfs", "objects", file.OID[:2], file.OID[2:4], file.OID))
	return err == nil
}

// checkTip refuses to lose a current file. No clone of the project could be checked
// out, and the cause is more likely a store that cannot be reached.
func (s source) checkTip(ctx context.Context) error {
	if _, hasHead := s.git.Ask(ctx, "rev-parse", "--verify", "HEAD"); !hasHead {
		return nil
	}
	current, err := s.largeFiles(ctx, "--no-walk", "HEAD")
	if lost := slices.DeleteFunc(current, s.holds); len(lost) > 0 {
		return refusal.Invalid("git-lfs could not read %q, which the default branch of %q still has", lost[0].Path, s.name).
			Fix("mend what git-lfs says above; if the file is lost for good, first commit its removal in the source")
	}
	return err
}

// pushLargeFiles goes before the refs, since the server refuses a pointer without its bytes.
func (t transfer) pushLargeFiles(ctx context.Context, someAreLost bool) error {
	// The source's .lfsconfig may name its old host.
	endpoint := t.server.CloneURL(t.project) + "/info/lfs"
	user := t.git.With(git.Setting{Key: "lfs.url", Value: endpoint}, git.Setting{Key: "lfs.pushurl", Value: endpoint},
		git.Setting{Key: "lfs.locksverify", Value: "false"}, git.Setting{Key: "lfs.allowincompletepush", Value: strconv.FormatBool(someAreLost)})
	_, err := user.Run(ctx, append([]string{"lfs", "push", "--all", t.server.CloneURL(t.project)}, lfsRevisions(t.project.Kind)...)...)
	return usergit.Explain(err, refusal.New(gitshelf.ErrRefused, "%s did not take every large file", t.project.Name).
		Fix("mend what git-lfs says above, and run the command again"))
}
