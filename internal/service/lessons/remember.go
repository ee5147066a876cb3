package lessons

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/repo/catalog"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/manifest"
)

const (
	// Both are in characters. A name of that length stays within 255 bytes.
	maxTitle = 80
	maxName  = 50
	// maxClosest is how many lessons a writer is shown.
	maxClosest = 3
)

// Draft is a lesson as an agent gives it.
type Draft struct {
	// Title is the text's first line when empty.
	Title, Text string
	// Sources, unless empty, replace those in the text's front matter.
	Sources []gitshelf.LessonSource
	// Supersedes adds to those in the text's front matter.
	Supersedes []string
}

// Remembered is a lesson that has landed, with what its writer should know.
type Remembered struct {
	Saved
	lesson.Matter
	// Closest are the other lessons on its subject.
	Closest []Neighbour
}

// Neighbour is a lesson that is close to another.
type Neighbour struct {
	Path string
	document.Description
}

// Remember lands a lesson as a new file in memory/.
func (s *Service) Remember(ctx context.Context, call access.Call, project string, draft Draft) (done Remembered, err error) {
	title, matter, rest, err := draft.parts()
	if err != nil {
		return done, err
	}
	done.Saved, err = s.land(ctx, call, project, func(at tip) (request gitshelf.CommitRequest, err error) {
		done.Matter = matter
		if done.Supersedes, err = at.older(lesson.Unnamed, matter.Supersedes); err != nil {
			return request, err
		}
		content := []byte(done.Join(rest))
		name, err := at.freePath(lesson.Folder, fileName(title), content)
		return gitshelf.CommitRequest{Message: "Remember: " + title, Files: []gitshelf.FileEdit{{Path: name, Content: content}}}, err
	})
	if err == nil {
		// The lesson has landed, so a failure here must not look like one of the call.
		_ = s.look(ctx, call, project, auth.ReadProject, func(_ journal.Project, at tip) (err error) {
			done.Closest, err = at.closest(done.Path)
			return err
		})
	}
	return done, err
}

// parts returns the draft's title, its sources and supersedes, and the rest of its file.
func (d Draft) parts() (title string, matter lesson.Matter, rest string, err error) {
	matter, rest = lesson.Split(strings.TrimSpace(textfile.WithLF(d.Text)) + "\n")
	if rest = strings.TrimSpace(rest); rest == "" {
		return "", matter, "", refusal.Invalid("the lesson is empty").Fix("say in a sentence or more what the next agent should know")
	}
	// The push is scanned too, but its refusal would name a file that is named after the secret.
	if err := secretscan.Check("the lesson", d.Title+"\n"+d.Text); err != nil {
		return "", matter, "", err
	}
	if len(d.Sources) > 0 {
		matter.Sources = d.Sources
	}
	matter.Supersedes = append(matter.Supersedes, d.Supersedes...)
	matter.Sources, err = cleanSources(matter.Sources)
	title, rest = headed(d.Title, rest)
	return title, matter, rest, err
}

// older returns the paths of the lessons that one at from would supersede.
func (t tip) older(from string, names []string) (paths []string, _ error) {
	for _, name := range names {
		l, err := t.named(from, name)
		if err != nil {
			return nil, err
		}
		if l.Path == from {
			return nil, refusal.Invalid("a lesson cannot supersede itself").Fix("name the older lesson, or leave supersedes out")
		}
		if !slices.Contains(paths, l.Path) {
			paths = append(paths, l.Path)
		}
	}
	return paths, nil
}

// named finds the lesson that a caller means, and refuses whatever else the name may be.
func (t tip) named(from, name string) (*catalog.Lesson, error) {
	if l := t.lessons.Named(from, name); l != nil {
		return l, nil
	}
	if rule.Instructs(strings.TrimPrefix(path.Clean("/"+name), "/")) {
		return nil, refusal.New(gitshelf.ErrRefused, "%.300q is a rule and no lesson, so only a person can retire it", name).
			Fix("edit the rule with write, which proposes the change; or leave a note")
	}
	return nil, refusal.New(gitshelf.ErrNotFound, "there is no lesson %.300q", name).
		Fix("give its path as search shows it, such as memory/flaky-test.md. It may have been retired already")
}

func (t tip) closest(name string) (neighbours []Neighbour, _ error) {
	own := t.lessons.Find(name)
	if own == nil {
		return nil, nil
	}
	for _, l := range t.lessons.Closest(own, maxClosest) {
		described, err := t.describe(l)
		if err != nil {
			return nil, err
		}
		neighbours = append(neighbours, Neighbour{l.Path, described})
	}
	return neighbours, nil
}

func (t tip) describe(l *catalog.Lesson) (document.Description, error) {
	entry, err := t.store.Find(t.tree, l.Path)
	if err != nil {
		return document.Description{}, err
	}
	content, err := t.store.Blob(l.Blob)
	described := document.Describe(document.KindOf(entry), content)
	described.Title = cmp.Or(described.Title, document.Title(entry.Name))
	return described, err
}

var fencedCode = regexp.MustCompile("(?ms)^```.*?^```[ \t]*$")

// headed gives a lesson the heading that the manifest lists, unless it has its own.
func headed(given, text string) (title, content string) {
	matter, body := frontmatter.Split(text + "\n")
	body = strings.TrimSpace(body)
	first, _, _ := strings.Cut(cmp.Or(strings.TrimSpace(fencedCode.ReplaceAllString(body, "")), "Lesson"), "\n")
	title = strings.Join(strings.Fields(given), " ")
	isGiven := title != ""
	if title == "" {
		sentence, _, _ := strings.Cut(strings.TrimLeft(first, "# "), ". ")
		title = strings.TrimSuffix(sentence, ".")
	}
	title = clip.Runes(title, maxTitle)
	if matter != "" || strings.HasPrefix(body, "# "+title+"\n") || !isGiven && strings.HasPrefix(body, "# ") {
		return title, text + "\n"
	}
	return title, "# " + title + "\n\n" + text + "\n"
}

// fileName keeps the title's first words, in any script.
func fileName(title string) string {
	words := strings.FieldsFunc(norm.NFC.String(strings.ToLower(title)), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	})
	name := []rune(strings.Join(words, "-"))
	if len(name) > maxName {
		name = name[:maxName+1]
		for len(name) > maxName || slices.Contains(name, '-') && name[len(name)-1] != '-' {
			name = name[:len(name)-1]
		}
	}
	if len(name) == 0 || manifest.IsManifest(strings.ToUpper(string(name))+".md") {
		return "lesson"
	}
	stem := strings.TrimSuffix(string(name), "-")
	// Agents would load a lesson named claude.md as instructions.
	if rule.Instructs(stem + ".md") {
		return stem + "-lesson"
	}
	return stem
}
