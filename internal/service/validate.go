package service

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

const (
	maxLabel      = 200
	maxPathBytes  = odb.MaxPathBytes
	maxTokenPaths = 32
	// maxCommitSegments bounds the trees that one commit makes in memory.
	maxCommitSegments = 200_000
	// maxTokenPathBytes keeps a token within the header size that proxies allow.
	maxTokenPathBytes = 2048
)

var (
	projectName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}/[a-z0-9][a-z0-9._-]{0,99}$`)
	orgName     = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)
	demandID    = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9_-])?$`)
)

func checkProjectName(name string) error {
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

func checkOrgName(org string) error {
	if !orgName.MatchString(org) {
		return refusal.Invalid("%.100q is no organisation's name", org).Fix("give what its projects' names have before the slash, such as acme")
	}
	return checkProjectName(org + "/project")
}

// checkDemandID holds an id to what can name its folder on any system.
func checkDemandID(id string) error {
	if !demandID.MatchString(id) || strings.EqualFold(id, "README.md") || strings.EqualFold(id, manifest.Name) {
		return refusal.Invalid("%.120q is no demand id", id).
			Fix("give demand as up to 100 letters, digits, '.', '_' and '-', such as fix-login; it names the folder demand/<id>/")
	}
	return nil
}

// checkLabel holds text to what a commit header or trailer can carry.
func checkLabel(field, text string) error {
	unfit := func(r rune) bool { return r == '<' || r == '>' || unicode.IsControl(r) }
	if !utf8.ValidString(text) || utf8.RuneCountInString(text) > maxLabel || strings.ContainsFunc(text, unfit) {
		return refusal.Invalid("%s cannot go into a git commit", field).
			Fix("give %s as one line of up to %d characters, without < or >", field, maxLabel)
	}
	return nil
}

func cleanPerson(person gitshelf.Person) (gitshelf.Person, error) {
	if person == (gitshelf.Person{}) {
		return person, nil
	}
	person.Name, person.Email = strings.TrimSpace(person.Name), strings.TrimSpace(person.Email)
	for _, field := range [][2]string{{"person.name", person.Name}, {"person.email", person.Email}, {"person.id", person.ID}} {
		if err := checkLabel(field[0], field[1]); err != nil {
			return person, err
		}
	}
	if person.Name == "" || !isEmail(person.Email) {
		return person, refusal.Invalid("a person needs a name and an email address").
			Fix(`give both, such as {"name": "Your Name", "email": "you@example.com"}, or leave the person out`)
	}
	return person, nil
}

func isEmail(text string) bool {
	local, domain, _ := strings.Cut(text, "@")
	return local != "" && domain != "" && !strings.ContainsFunc(text, unicode.IsSpace) && checkLabel("email", text) == nil
}

func validPath(path string) bool {
	return len(path) <= maxPathBytes && !strings.Contains(path, "\x00") &&
		!slices.ContainsFunc(strings.Split(path, "/"), func(segment string) bool {
			return segment == "" || segment == "." || segment == ".." || strings.EqualFold(segment, ".git")
		})
}

func checkTokenPaths(paths []string, kind gitshelf.Kind) error {
	switch {
	case paths == nil:
		return nil
	case len(paths) == 0:
		return refusal.Invalid("paths is empty, which could mean all or none").Fix("leave paths out for the default, or ask for read access")
	case kind != gitshelf.KindShelf:
		return refusal.Invalid("paths apply to shelves, and this project is %s", kind).Fix("leave paths out")
	case len(paths) > maxTokenPaths || len(strings.Join(paths, "")) > maxTokenPathBytes:
		return refusal.Invalid("a token takes %d paths and %d bytes of them at most", maxTokenPaths, maxTokenPathBytes).Fix("name the folders that hold them")
	}
	for _, path := range paths {
		if !validPath(strings.TrimSuffix(path, "/")) || !utf8.ValidString(path) || strings.Contains(path, "*") || !policy.InLayout(path) {
			return refusal.Invalid("the path %.200q names no file or folder that a shelf can hold", path).
				Fix("give paths from the root without patterns, such as memory/ or demand/fix-login/")
		}
	}
	return nil
}

func checkCommit(request gitshelf.CommitRequest) error {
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
		case !validPath(file.Path):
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
