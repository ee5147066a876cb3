package browse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// What one page of changes holds, and what it reads to make them.
const (
	filesPerPage  = 50
	linesPerFile  = 400
	linesPerPage  = 2000
	linesAlone    = 5000
	bytesPerPage  = 4 << 20
	maxDiffBytes  = 1 << 20
	maxDiffLines  = 50_000
	maxFilesTotal = 100_000
)

// PageQuery selects a page of changed files.
type PageQuery struct {
	// Path keeps only this file or folder. A file alone is cut later.
	Path string
	Skip int
}

// ChangeQuery selects a page of the files in which two commits differ.
type ChangeQuery struct {
	// From is the first parent of To when empty.
	From, To string
	PageQuery
}

// Changes is one page of differing files. A shelf's manifests are left out
// unless the query names one.
type Changes struct {
	From, To string
	Files    []FileDiff
	// Total counts the files of all pages, and Next is the Skip of the next, or 0.
	Total, Next int
	// OfMerge says that these are only a merge's own changes, without what it brought together.
	OfMerge bool
}

// FileDiff is how one file changed.
type FileDiff struct {
	Path string
	// From is the path that a renamed file had.
	From           string
	Change         gitshelf.Change
	Added, Removed int
	Hunks          []linediff.Hunk
	// Note says what the hunks do not show.
	Note string
	// Cut says that later lines were left out.
	Cut bool
	// Reverted says that the change has been undone since.
	Reverted bool
}

// fileChange is a change whose lines have yet to be compared.
type fileChange struct {
	odb.Change
	from     string
	reverted bool
	// resumed says that another changed the file since the change before it in the list.
	resumed bool
}

// CompareTexts compares two versions of a text.
func CompareTexts(path, before, after string) FileDiff {
	diff := FileDiff{Path: path, Change: gitshelf.ChangeModified}
	diff.compare(before, after, linesAlone)
	return diff
}

// compare keeps up to limit lines, and returns their number.
func (d *FileDiff) compare(before, after string, limit int) (kept int) {
	if max(len(before), len(after)) > maxDiffBytes || strings.Count(before, "\n")+strings.Count(after, "\n") > maxDiffLines {
		d.Note = tooLargeToCompare
		return 0
	}
	for _, hunk := range linediff.Hunks(before, after) {
		for _, line := range hunk {
			switch line.Kind {
			case linediff.Added:
				d.Added++
			case linediff.Removed:
				d.Removed++
			}
		}
		if len(hunk) > limit-kept {
			hunk, d.Cut = hunk[:limit-kept], true
		}
		kept += len(hunk)
		if len(hunk) > 0 {
			d.Hunks = append(d.Hunks, hunk)
		}
	}
	return kept
}

const tooLargeToCompare = "Too large to compare here. Use git diff in a clone."

// Changes compares two commits without starting a process.
func (b Browser) Changes(ctx context.Context, query ChangeQuery) (Changes, error) {
	var ends gitshelf.Diff
	from, to, err := b.diffEnds(gitshelf.DiffQuery{From: query.From, To: query.To}, &ends)
	if err != nil {
		return Changes{}, err
	}
	changes, err := b.CompareTrees(ctx, from, to, func(string) bool { return true }, query.PageQuery)
	changes.From, changes.To = ends.From, ends.To
	return changes, err
}

// CommitChanges returns what a commit's maker changed. For a merge that leaves
// out the work that it brought together, unless it is a shelf's landing.
func (b Browser) CommitChanges(ctx context.Context, ref string, page PageQuery) (Changes, error) {
	commit, err := b.node(ctx, ref)
	if err != nil {
		return Changes{}, err
	}
	landing, err := b.isLanding(ctx, commit)
	if err != nil {
		return Changes{}, err
	}
	if landing || len(commit.Parents) < 2 {
		return b.Changes(ctx, ChangeQuery{To: commit.ID.String(), PageQuery: page})
	}
	own, err := b.walker(ctx, math.MaxInt).ownChanges(commit, "")
	if errors.Is(err, errTired) {
		err = refusal.New(gitshelf.ErrTooLarge, "the merge is too large to show").
			Fix("see it in a clone:\n  git show --remerge-diff %s", commit.ID)
	}
	if err != nil {
		return Changes{}, err
	}
	changes, err := b.ListChanges(ctx, own, page)
	changes.From, changes.To, changes.OfMerge = commit.Parents[0].ID.String(), commit.ID.String(), true
	return changes, err
}

// CompareTrees returns a page of the differing files that keep accepts.
func (b Browser) CompareTrees(ctx context.Context, from, to odb.ID, keep func(path string) bool, page PageQuery) (Changes, error) {
	var changes []odb.Change
	path, shown := strings.Trim(page.Path, "/"), 0
	err := b.Store.Diff(from, to, func(change odb.Change) error {
		switch {
		case !keep(change.Path):
		case b.shows(change, path):
			changes = append(changes, change)
			if shown++; shown == maxFilesTotal {
				return odb.ErrStop
			}
		case change.Deleted() && b.shows(change, "") && len(changes) < maxFilesTotal:
			changes = append(changes, change) // a shown file may have come from here
		}
		return ctx.Err()
	})
	if err != nil && !errors.Is(err, odb.ErrStop) {
		return Changes{}, err
	}
	return b.ListChanges(ctx, changes, page)
}

// ListChanges returns a page of these changes, with their renames found.
func (b Browser) ListChanges(ctx context.Context, changes []odb.Change, page PageQuery) (Changes, error) {
	listed, path := make([]fileChange, len(changes)), strings.Trim(page.Path, "/")
	for i, change := range changes {
		listed[i].Change = change
	}
	listed, err := b.walker(ctx, math.MaxInt).pairRenames(listed, func(change odb.Change) bool { return b.shows(change, path) })
	if err != nil {
		return Changes{}, err
	}
	return b.pageOf(listed, page)
}

func (b Browser) pageOf(all []fileChange, page PageQuery) (Changes, error) {
	path := strings.Trim(page.Path, "/")
	all = slices.DeleteFunc(all, func(change fileChange) bool { return !b.shows(change.Change, path) })
	changes := Changes{Total: len(all)}
	lines, bytes := 0, int64(0)
	for at := page.Skip; at < len(all); at++ {
		if len(changes.Files) == filesPerPage || lines >= linesPerPage || bytes >= bytesPerPage {
			changes.Next = at
			break
		}
		change, limit := all[at], linesPerFile
		if change.Path == path {
			limit = linesAlone
		}
		before, after, err := b.bothSides(change.Change)
		if err != nil {
			return changes, err
		}
		diff, kept := diffOf(change.Change, before, after, limit)
		diff.From, diff.Reverted = change.from, change.reverted
		if change.resumed {
			diff.Note = strings.TrimSpace("A later change, after someone else had changed the file. " + diff.Note)
		}
		changes.Files, lines, bytes = append(changes.Files, diff), lines+kept, bytes+int64(len(before.Text)+len(after.Text))
	}
	return changes, nil
}

func (b Browser) shows(change odb.Change, path string) bool {
	return !change.IsFolder() && (change.Path == path ||
		(path == "" || strings.HasPrefix(change.Path, path+"/")) && !b.IsGenerated(change.Path))
}

// IsGenerated reports whether the server writes the file.
func (b Browser) IsGenerated(path string) bool {
	return b.Project.Kind == gitshelf.KindShelf && manifest.IsManifest(path)
}

func (b Browser) bothSides(change odb.Change) (before, after Content, err error) {
	if before, err = b.content(change.Old, maxDiffBytes); err == nil {
		after, err = b.content(change.New, maxDiffBytes)
	}
	return before, after, err
}

func diffOf(change odb.Change, before, after Content, limit int) (diff FileDiff, lines int) {
	diff = FileDiff{Path: change.Path, Change: ChangeOf(change)}
	either := func(form Form) bool { return before.Form == form || after.Form == form }
	switch {
	case either(FormLFS):
		diff.Note = "A large file, kept in Git LFS."
	case either(FormBinary):
		diff.Note = "A binary file."
	case after.Form == FormNotUTF8:
		diff.Note = "The file is not UTF-8."
	case before.Form == FormNotUTF8:
		diff.Note = "The file was not UTF-8."
	case either(FormOversize):
		diff.Note = tooLargeToCompare
	default:
		diff.Note = modeNote(change)
		lines = diff.compare(before.Text, after.Text, limit)
		if lines == 0 && diff.Note == "" {
			diff.Note = "No line changed."
		}
	}
	return diff, lines
}

func modeNote(change odb.Change) string {
	switch before, after := change.Old.Mode, change.New.Mode; {
	case before == filemode.Submodule || after == filemode.Submodule:
		return "A submodule."
	case before == filemode.Symlink || after == filemode.Symlink:
		return "A symbolic link."
	case before != after && after == filemode.Executable:
		return "Now executable."
	case before == filemode.Executable && after == filemode.Regular:
		return "No longer executable."
	}
	return ""
}

const (
	maxPatchBytes = 2 << 20
	// PathBudget is about how many bytes of paths one diff or one write lists.
	PathBudget = 4 << 20
	// pathOverhead is what JSON adds to each.
	pathOverhead = 32
)

// git takes about 60 bytes for each line that it compares, so it is told to
// take a file that is longer than a whole patch for a binary one.
var diffSettings = []string{fmt.Sprintf("GIT_CONFIG_PARAMETERS='core.bigFileThreshold=%d'", maxPatchBytes)}

// ChangedPaths lists the files that differ and that keep accepts, until the
// budget is spent. It reports whether the list is whole.
func ChangedPaths(store *odb.Store, from, to odb.ID, budget *int, keep func(path string) bool) (paths []gitshelf.PathChange, whole bool, err error) {
	paths = []gitshelf.PathChange{}
	err = store.Diff(from, to, func(change odb.Change) error {
		if !keep(change.Path) {
			return nil
		}
		*budget -= len(change.Path) + pathOverhead
		if *budget < 0 {
			return odb.ErrStop
		}
		if !change.IsFolder() {
			paths = append(paths, gitshelf.PathChange{Path: change.Path, Change: ChangeOf(change)})
		}
		return nil
	})
	if errors.Is(err, odb.ErrStop) {
		return paths, false, nil
	}
	return paths, true, err
}

// ChangeOf says what became of a path.
func ChangeOf(change odb.Change) gitshelf.Change {
	switch {
	case change.Added():
		return gitshelf.ChangeAdded
	case change.Deleted():
		return gitshelf.ChangeDeleted
	}
	return gitshelf.ChangeModified
}

// Diff compares two commits.
func (b Browser) Diff(ctx context.Context, query gitshelf.DiffQuery) (diff gitshelf.Diff, err error) {
	path, err := cleanPath(query.Path)
	if err != nil {
		return diff, err
	}
	fromTree, toTree, err := b.diffEnds(query, &diff)
	if err != nil {
		return diff, err
	}
	budget := PathBudget
	var whole bool
	diff.Paths, whole, err = ChangedPaths(b.Store, fromTree, toTree, &budget, func(changed string) bool {
		return path == "" || changed == path || strings.HasPrefix(changed, path+"/")
	})
	if err != nil {
		return diff, err
	}
	var patch patchBuffer
	args := []string{"diff-tree", "-r", "--patch", "--no-ext-diff", "--no-textconv", fromTree.String(), toTree.String()}
	if err := b.git(ctx, git.Command{Args: args, Env: diffSettings, Stdout: &patch}, path); err != nil && !patch.full {
		return diff, err
	}
	diff.Patch, diff.Truncated = strings.ToValidUTF8(string(patch.text), "\uFFFD"), patch.full || !whole
	return diff, nil
}

func (b Browser) diffEnds(query gitshelf.DiffQuery, diff *gitshelf.Diff) (fromTree, toTree odb.ID, err error) {
	to, err := b.Resolve(query.To)
	if err != nil {
		return fromTree, toTree, err
	}
	diff.To = to.String()
	toTree, parents, err := b.Store.Links(to)
	if err != nil || query.From == "" && len(parents) == 0 {
		return odb.EmptyTree, toTree, err
	}
	if query.From == "" {
		query.From = parents[0].String()
	}
	from, err := b.Resolve(query.From)
	if err != nil {
		return fromTree, toTree, err
	}
	diff.From = from.String()
	fromTree, _, err = b.Store.Links(from)
	return fromTree, toTree, err
}

// patchBuffer keeps whole lines up to maxPatchBytes, and then fails, which ends git.
type patchBuffer struct {
	text []byte
	full bool
}

func (p *patchBuffer) Write(data []byte) (int, error) {
	p.text = append(p.text, data...)
	if len(p.text) <= maxPatchBytes {
		return len(data), nil
	}
	p.text, p.full = p.text[:bytes.LastIndexByte(p.text[:maxPatchBytes], '\n')+1], true
	return 0, errors.New("the patch is too long")
}
