package importer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// shelfState is what a shelf has of one source. It is the zero value for a project that does not exist.
type shelfState struct {
	// adoption is the latest one's commit, or "".
	adoption string
	// origin is its originTrailer.
	origin string
	// adopted and current are the files of that commit and of main, by path.
	adopted, current map[string]entry
}

func (s source) readShelf(ctx context.Context, server *remote.Server, r AdoptRequest) (shelf shelfState, _ error) {
	project, err := server.Project(ctx, r.Project)
	if errors.Is(err, gitshelf.ErrNotFound) {
		return shelf, nil
	} else if err != nil {
		return shelf, err
	}
	t, err := s.connect(ctx, server, project)
	if err == nil {
		err = t.fetch(ctx, "main")
	}
	if err == nil {
		shelf.current, err = s.filesByPath(ctx, serverMain)
	}
	if err != nil {
		return shelf, err
	}
	commits, err := t.ownCommits(ctx, adoptionSubject(r.As))
	isForeign := func(name string) bool {
		return !strings.HasPrefix(name, rulesFolder(r.As)) && !strings.HasPrefix(name, docsOf(r.As))
	}
	for _, ids := range commits {
		files, err := s.filesByPath(ctx, ids[0])
		// Anyone can give a commit that subject. With other files in it, the next adoption would delete those.
		if err != nil || !slices.ContainsFunc(slices.Collect(maps.Keys(files)), isForeign) {
			shelf.adoption, shelf.adopted = ids[0], files
			shelf.origin, _ = s.git.Ask(ctx, "log", "-1", "--no-show-signature", "--format=%(trailers:key="+originTrailer+",valueonly,separator=%x20)", ids[0], "--")
			return shelf, err
		}
	}
	return shelf, err
}

func (s source) filesByPath(ctx context.Context, commit string) (map[string]entry, error) {
	all, err := s.entries(ctx, commit)
	files := make(map[string]entry, len(all))
	for _, file := range all {
		files[file.path] = file
	}
	return files, err
}

// compare lists what becomes of each file that this adoption or the last one has.
func (g *gathering) compare(ctx context.Context, shelf shelfState, overwrite bool) Adoption {
	result := Adoption{Files: []AdoptedFile{}, Skipped: append([]SkippedFile{}, g.skipped...)}
	names := slices.AppendSeq(slices.Collect(maps.Keys(g.files)), maps.Keys(shelf.adopted))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		file, old, current := g.files[name], shelf.adopted[name], shelf.current[name]
		listed := AdoptedFile{Path: name, Source: file.source, Applies: file.applies}
		switch {
		case file.id == "" && g.keeps(name):
			continue
		case file.id == old.id && file.mode == old.mode:
		case !overwrite && !g.isSame(ctx, current, old) && !g.isSame(ctx, current, file.entry):
			reason := name + " was changed on the shelf too; make the two the same, or take the source's with --overwrite"
			result.Skipped = append(result.Skipped, SkippedFile{Source: cmp.Or(file.source, name), Reason: reason})
			continue
		case file.id == "":
			listed.Change = gitshelf.ChangeDeleted
		case old.id == "":
			listed.Change = gitshelf.ChangeAdded
		default:
			listed.Change = gitshelf.ChangeModified
		}
		result.Files = append(result.Files, listed)
	}
	return result
}

// isSame reports whether the shelf has an adopted file's content, as it is or in
// LFS, where the landing puts some files. Either may be absent.
func (s source) isSame(ctx context.Context, current, adopted entry) bool {
	if current.id == adopted.id || current.id == "" || adopted.id == "" || current.size >= lfspointer.MaxBytes {
		return current.id == adopted.id
	}
	contents := map[string][]byte{}
	err := s.eachBlob(ctx, []string{current.id, adopted.id}, 2, func(id string, content []byte) { contents[id] = content })
	pointer, isPointer := lfspointer.Parse(contents[current.id])
	sum := sha256.Sum256(contents[adopted.id])
	return err == nil && isPointer && pointer.OID == hex.EncodeToString(sum[:])
}

// push sends the new adoption. For a shelf that existed it also makes the merge,
// since compare has settled each file that the server would find in conflict.
func (g *gathering) push(ctx context.Context, t transfer, shelf shelfState, files []AdoptedFile) error {
	commit, err := g.commitChanges(ctx, t, files, adoptionSubject(g.as)+"\n\n"+originTrailer+": "+g.origin, shelf.adoption)
	if err == nil && shelf.current != nil {
		commit, err = g.commitChanges(ctx, t, files, "Merge the instructions of "+g.as, serverMain, commit)
	}
	if err != nil {
		return err
	}
	return usergit.Explain(t.push(ctx, commit+":refs/heads/main"), refusal.New(gitshelf.ErrRefused, "%s did not take the adopted files", t.project.Name).
		Fix("mend in the source what the server says above, and run the command again"))
}

// commitChanges applies the changes to the first parent, which may be "".
func (g *gathering) commitChanges(ctx context.Context, t transfer, files []AdoptedFile, subject string, parents ...string) (string, error) {
	var listing strings.Builder
	for _, file := range files {
		if file.Change == gitshelf.ChangeDeleted {
			fmt.Fprintf(&listing, "0 %s\t%s\x00", plumbing.ZeroHash, file.Path)
		} else if taken := g.files[file.Path]; file.Change != "" {
			fmt.Fprintf(&listing, "%s %s\t%s\x00", taken.mode, taken.id, file.Path)
		}
	}
	builder := t.git.WithEnv("GIT_INDEX_FILE=" + filepath.Join(g.scratch, "index"))
	if _, err := builder.Run(ctx, "read-tree", cmp.Or(parents[0], "--empty")); err != nil {
		return "", err
	}
	if _, err := builder.WithInput(listing.String()).Run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	tree, err := builder.Run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return t.commit(ctx, tree, subject, parents...)
}
