// Package input checks the names, paths and page numbers that several operations take.
package input

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

const (
	// MaxLabel is the longest name, in characters.
	MaxLabel = 200
	// maxCommitSegments bounds the trees that one commit makes in memory.
	maxCommitSegments = 200_000
)

var (
	projectName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}/[a-z0-9][a-z0-9._-]{0,99}$`)
	orgName     = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)
	demandID    = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9_-])?$`)
)

// CheckProjectName refuses what is not org/name.
func CheckProjectName(name string) error {
	switch {
	case !projectName.MatchString(name):
		return refusal.Invalid("%.150q is no project name", name).
			Fix("use org/name, such as acme/app: each part starts with a letter or digit and has only those, '.', '_' and '-', up to 64 and 100 of them")
	case strings.HasSuffix(name, ".git"):
		return refusal.Invalid("a project's name cannot end in .git").Fix("use %s; its URL gets the ending", strings.TrimSuffix(name, ".git"))
	case strings.HasPrefix(name, "api/"):
		return refusal.Invalid("the organisation name api is taken by the server's own routes").Fix("choose another organisation name")
	}
	return nil
}

// CheckOrgName refuses what cannot begin a project's name.
func CheckOrgName(org string) error {
	if !orgName.MatchString(org) {
		return refusal.Invalid("%.100q is no organisation's name", org).Fix("give what its projects' names have before the slash, such as acme")
	}
	return CheckProjectName(org + "/project")
}

// CheckDemandID holds an id to what can name its folder on any system.
func CheckDemandID(id string) error {
	if !demandID.MatchString(id) || strings.EqualFold(id, "README.md") || strings.EqualFold(id, manifest.Name) || strings.EqualFold(id, manifest.PagesFolder) {
		return refusal.Invalid("%.120q is no demand id", id).
			Fix("give demand as up to 100 letters, digits, '.', '_' and '-', such as fix-login; it names the folder demand/<id>/")
	}
	return nil
}

// CheckLabel holds text to what a commit header or trailer can carry.
func CheckLabel(field, text string) error {
	unfit := func(r rune) bool { return r == '<' || r == '>' || unicode.IsControl(r) }
	if !utf8.ValidString(text) || utf8.RuneCountInString(text) > MaxLabel || strings.ContainsFunc(text, unfit) {
		return refusal.Invalid("%s cannot go into a git commit", field).
			Fix("give %s as one line of up to %d characters, without < or >", field, MaxLabel)
	}
	return nil
}

// IsEmail reports whether text is an address that a commit can carry.
func IsEmail(text string) bool {
	local, domain, _ := strings.Cut(text, "@")
	return local != "" && domain != "" && !strings.ContainsFunc(text, unicode.IsSpace) && CheckLabel("email", text) == nil
}

// IsPath reports whether path can name a file in a repository.
func IsPath(path string) bool {
	return len(path) <= odb.MaxPathBytes && !strings.Contains(path, "\x00") &&
		!slices.ContainsFunc(strings.Split(path, "/"), func(segment string) bool {
			return segment == "" || segment == "." || segment == ".." || strings.EqualFold(segment, ".git")
		})
}

// CheckCommit refuses a request from which no commit can be made.
func CheckCommit(request gitshelf.CommitRequest) error {
	switch {
	case strings.TrimSpace(request.Message) == "" || strings.Contains(request.Message, "\x00"):
		return refusal.Invalid("the message is empty or holds a NUL").Fix("give a message that says what the commit does")
	case len(request.Files) == 0:
		return refusal.Invalid("the commit has no files").Fix(`list at least one, such as {"path": "memory/note.md", "content": "# Note"}`)
	}
	seen, segments := map[string]bool{}, 0
	for _, file := range request.Files {
		switch segments += strings.Count(file.Path, "/") + 1; {
		case segments > maxCommitSegments:
			return refusal.New(gitshelf.ErrTooLarge, "the commit's paths have more than %d segments in all", maxCommitSegments).
				Fix("split it into several commits, or push with git")
		case !IsPath(file.Path):
			return refusal.Invalid("%.300q is no path in a repository", file.Path).Paths(file.Path).
				Fix(`give the path from the root, such as memory/notes.md, with no leading slash and no ".", ".." or ".git" in it`)
		case seen[file.Path]:
			return refusal.Invalid("%.300q is listed twice", file.Path).Paths(file.Path).Fix("list each path once")
		case file.Delete && file.Content != nil:
			return refusal.Invalid("%.300q has both content and delete", file.Path).Paths(file.Path).Fix("give one or the other")
		}
		seen[file.Path] = true
	}
	return nil
}

// PlainName fits the names of mirrors, shared credentials and webhooks.
var PlainName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)

// CheckName does not repeat the name, which may be a misplaced URL or token.
func CheckName(of, name string) error {
	if PlainName.MatchString(name) {
		return nil
	}
	return refusal.Invalid("that is no name for a %s", of).Fix("use up to 64 letters, digits, '.', '_' and '-', starting with a letter or digit, such as github")
}

// Page selects part of a list.
type Page struct {
	After string
	// Limit is a default when zero.
	Limit int
}

// MaxLimit is the most items on a page.
const MaxLimit = 1000

// Limit returns the size of page to use for the one that was asked for.
func Limit(limit, fallback int) (int, error) {
	switch {
	case limit < 0:
		return 0, refusal.Invalid("limit is negative").Fix("give a limit from 1 to %d, or leave it out", MaxLimit)
	case limit == 0:
		return fallback, nil
	}
	return min(limit, MaxLimit), nil
}

// List reads one row more than the page holds, to learn whether it is the last.
func List[Row, Item any](page Page, read func(limit int) ([]Row, error), view func(Row) (item Item, cursor string)) ([]Item, string, error) {
	limit, err := Limit(page.Limit, MaxLimit)
	if err != nil {
		return nil, "", err
	}
	rows, err := read(limit + 1)
	if err != nil {
		return nil, "", err
	}
	items, next := make([]Item, min(len(rows), limit)), ""
	for i := range items {
		items[i], next = view(rows[i])
	}
	if len(rows) <= limit {
		next = ""
	}
	return items, next, nil
}

// ErrNoPlace refuses a malformed Page.After.
var ErrNoPlace = refusal.Invalid("the list has no such place").Fix("start again from its first page")
