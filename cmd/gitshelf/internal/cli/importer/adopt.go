package importer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// An adoption is a commit that holds only the adopted files, and whose parent is
// the adoption before it. Comparing the two tells what the source changed, and
// comparing the earlier one with main tells what was edited on the shelf.

// AdoptRequest describes one adoption.
type AdoptRequest struct {
	Project string
	// Source is a path or a URL.
	Source string
	// Branch replaces the source's default branch.
	Branch string
	// As names the folder in rules/ and index/. It is the source's name when empty.
	As string
	// Docs are the source's folders whose documents go to index/, or AllDocs.
	Docs []string
	// Overwrite takes the source's version of a file that the shelf changed too.
	Overwrite bool
	DryRun    bool
}

// Adoption says what an adoption did, or would do.
type Adoption struct {
	Project string        `json:"project"`
	DryRun  bool          `json:"dryRun,omitempty"`
	Files   []AdoptedFile `json:"files"`
	Skipped []SkippedFile `json:"skipped"`
}

// AdoptedFile is one file on the shelf.
type AdoptedFile struct {
	Path string `json:"path"`
	// Change is what became of it since the last adoption, or "" for nothing.
	Change gitshelf.Change `json:"change,omitempty"`
	// Source is "" for a file that the source no longer has.
	Source string `json:"source,omitempty"`
	// Applies says when an agent reads a rule: always, on request, as a skill, or for some globs.
	Applies string `json:"applies,omitempty"`
}

// SkippedFile is a file of the source that was wanted and not taken.
type SkippedFile struct {
	Source string `json:"source"`
	Reason string `json:"reason"`
}

// Changes counts the files that differ from the last adoption.
func (a Adoption) Changes() (count int) {
	for _, file := range a.Files {
		if file.Change != "" {
			count++
		}
	}
	return count
}

// Adopt puts a code repository's instructions for agents on a shelf, which it creates if need be.
func Adopt(ctx context.Context, git usergit.Git, server *remote.Server, r AdoptRequest) (Adoption, error) {
	r, transferred, err := r.resolve(ctx, server)
	if err != nil {
		return Adoption{}, err
	}
	source, err := copySource(ctx, git, server.Trust, transferred, "--depth=1", "--no-tags")
	if err != nil {
		return Adoption{}, err
	}
	defer source.remove()
	found, err := source.gather(ctx, r)
	if err != nil {
		return Adoption{}, err
	}
	shelf, err := source.readShelf(ctx, server, r)
	if err != nil {
		return Adoption{}, err
	}
	if len(found.files) == 0 && shelf.adoption == "" {
		return Adoption{}, found.refuseEmpty(source.name)
	}
	result := found.compare(ctx, shelf, r.Overwrite)
	found.origin = originOf(ctx, git, r.Source)
	if shelf.origin != "" && shelf.origin != found.origin && result.Changes() > 0 && !r.Overwrite {
		return Adoption{}, refusal.New(gitshelf.ErrConflict, "%s was adopted from another repository, whose files this would replace", rulesFolder(r.As)).
			Fix("give this one a folder of its own with --as NAME, or add --overwrite if it has only moved")
	}
	result.Project, result.DryRun = r.Project, r.DryRun
	if r.DryRun || result.Changes() == 0 {
		return result, nil
	}
	_, err = source.sendTo(ctx, server, transferred, func(t transfer) error { return found.push(ctx, t, shelf, result.Files) })
	return result, err
}

var folderName = regexp.MustCompile(`^[\pL\pN_][\pL\pN._-]*$`)

// resolve settles the folders, and refuses what cannot work.
func (r AdoptRequest) resolve(ctx context.Context, server *remote.Server) (AdoptRequest, Request, error) {
	transferred, err := Request{Project: r.Project, Source: r.Source, Branch: r.Branch}.resolve(ctx, server)
	if err != nil {
		return r, transferred, err
	}
	if transferred.Kind != gitshelf.KindShelf {
		return r, transferred, refusal.Invalid("%s is a plain project, and only a shelf has rules", r.Project).Fix("name a shelf, or a new project")
	}
	if r.As == "" {
		r.As = nameOf(r.Source)
	}
	if !folderName.MatchString(r.As) || utf8.RuneCountInString(r.As) > 100 {
		return r, transferred, refusal.Invalid("%.100q cannot name the adopted files' folder", r.As).
			Fix("give a name of letters, digits, '.', '_' and '-', such as --as app")
	}
	r.Docs = slices.Clone(r.Docs)
	for i, folder := range r.Docs {
		r.Docs[i] = strings.Trim(path.Clean(filepath.ToSlash(folder)), "/")
	}
	return r, transferred, nil
}

var unfitForName = regexp.MustCompile(`[^\pL\pN._-]+`)

// nameOf returns the last part of a repository's path or URL.
func nameOf(source string) string {
	if absolute, err := filepath.Abs(source); err == nil && !strings.Contains(source, ":") {
		source = filepath.ToSlash(absolute)
	}
	source = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(source, "/"), ".git"), "/")
	name := source[strings.LastIndexAny(source, "/:@")+1:]
	return strings.Trim(unfitForName.ReplaceAllString(strings.ToLower(name), "-"), ".-")
}

// originTrailer tells an adoption's source from another of its name.
const originTrailer = "Adopted-From"

// originOf is the same for a repository's URL and its clones. It is a digest, since a path may be private.
func originOf(ctx context.Context, git usergit.Git, source string) string {
	if absolute, err := filepath.Abs(source); err == nil && !strings.Contains(source, ":") {
		upstream, _ := git.Ask(ctx, "-C", absolute, "config", "--local", "remote.origin.url")
		source = cmp.Or(upstream, absolute)
	}
	if parsed, err := repourl.Parse(source); err == nil {
		source = parsed.Identity()
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(source)))
}

func adoptionSubject(name string) string { return "Adopt the instructions of " + name }
