// Package lessons lands one document at a time, for an agent that writes without
// a clone. Unlike the commit API, it never replaces text that its caller has not seen.
package lessons

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/text/unicode/norm"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/frontmatter"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/pushes"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/manifest"
)

const (
	memoryFolder = "memory"
	// Both are in characters. A name of that length stays within 255 bytes.
	maxTitle = 80
	maxName  = 50
)

// Service is safe for concurrent use.
type Service struct {
	Access *access.Checker
	Pushes *pushes.Service
}

// Saved says what a write did.
type Saved struct {
	Path string
	// Commit is the tip of main afterwards.
	Commit string
	// Unchanged says that main had this text already, so nothing landed.
	Unchanged bool
	// Proposal is the attention item in which the text waits for a person, or "".
	Proposal string
}

// Remember lands a lesson as a new file in memory/. Without a title, its first line is taken.
func (s *Service) Remember(ctx context.Context, call access.Call, project, title, text string) (Saved, error) {
	text = strings.TrimSpace(textfile.WithLF(text))
	if text == "" {
		return Saved{}, refusal.Invalid("the lesson is empty").Fix("say in a sentence or more what the next agent should know")
	}
	// The push is scanned too, but its refusal would name a file that is named after the secret.
	if err := secretscan.Check("the lesson", title+"\n"+text); err != nil {
		return Saved{}, err
	}
	title, content := headed(title, text)
	return s.land(ctx, call, project, func(at tip) (gitshelf.CommitRequest, error) {
		path, err := at.freePath(fileName(title), content)
		return gitshelf.CommitRequest{Message: "Remember: " + title, Files: []gitshelf.FileEdit{{Path: path, Content: content}}}, err
	})
}

var fencedCode = regexp.MustCompile("(?ms)^```.*?^```[ \t]*$")

// headed gives a lesson the heading that the manifest lists, unless it has its own.
func headed(given, text string) (title string, content []byte) {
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
		return title, []byte(text + "\n")
	}
	return title, []byte("# " + title + "\n\n" + text + "\n")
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

// Edit is a whole file's new text.
type Edit struct {
	Path, Content string
	// Message is a default when empty.
	Message string
	// Base is the commit at which the caller read the file. The edit is merged from there.
	Base string
}

// Write lands one file. To replace one outside the demand's own folder, it needs a base.
func (s *Service) Write(ctx context.Context, call access.Call, project string, edit Edit) (Saved, error) {
	request := gitshelf.CommitRequest{
		Message: edit.Message, Base: edit.Base, Files: []gitshelf.FileEdit{{Path: edit.Path, Content: []byte(edit.Content)}},
	}
	if strings.TrimSpace(request.Message) == "" {
		request.Message = "Write " + edit.Path
	}
	if err := input.CheckCommit(request); err != nil {
		return Saved{}, err
	}
	own := call.IsDemand() && strings.HasPrefix(strings.ToLower(edit.Path), "demand/"+strings.ToLower(call.Actor.Demand)+"/")
	return s.land(ctx, call, project, func(at tip) (gitshelf.CommitRequest, error) {
		present, err := at.store.Find(at.tree, edit.Path)
		if err == nil && edit.Base == "" && !own && odb.IsRegular(present) && !holds(present, request.Files[0].Content) {
			err = refusal.New(gitshelf.ErrConflict, "%.300q exists, and this write would replace text that you may not have seen", edit.Path).
				Paths(edit.Path).Fix("read it, and write again with the commit that read names as base; or choose another path")
		}
		return request, err
	})
}

// tip is main as a write finds it, under the project's lock.
type tip struct {
	store *odb.Store
	tree  odb.ID
}

func holds(entry odb.Entry, content []byte) bool {
	return entry.Hash == plumbing.ComputeHash(plumbing.BlobObject, content)
}

// freePath numbers a name that another lesson has. A repeat finds the file that it made before.
func (t tip) freePath(name string, content []byte) (string, error) {
	folder, err := t.store.Find(t.tree, memoryFolder)
	var entries []odb.Entry
	if err == nil && !folder.Hash.IsZero() {
		entries, err = t.store.Tree(folder.Hash)
	}
	taken := map[string]odb.Entry{}
	for _, entry := range entries {
		taken[norm.NFC.String(strings.ToLower(entry.Name))] = entry
	}
	for number, file := 2, name+".md"; ; number++ {
		switch entry, exists := taken[file]; {
		case !exists:
			return memoryFolder + "/" + file, err
		case holds(entry, content):
			return memoryFolder + "/" + entry.Name, err
		}
		file = fmt.Sprintf("%s-%d.md", name, number)
	}
}

// land commits the one file that choose asks for.
func (s *Service) land(
	ctx context.Context, call access.Call, name string, choose func(tip) (gitshelf.CommitRequest, error),
) (saved Saved, err error) {
	project, err := s.Access.Open(ctx, call, name, auth.WriteProject)
	if err != nil {
		return saved, err
	}
	if project.Kind != gitshelf.KindShelf {
		return saved, refusal.Invalid("%s is a plain project, and this writes only to a shelf", project.Name).Fix("commit and git push")
	}
	events, err := s.Pushes.Compose(ctx, write.Request{Call: call, Project: project}, func(a *write.Attempt, p *push.Push) (none push.Purpose, _ error) {
		at := tip{store: a.Snapshot.Store()}
		commit, err := browse.Browser{Snapshot: a.Snapshot, Store: at.store}.Resolve("")
		if err == nil {
			at.tree, _, err = at.store.Links(commit)
		}
		if err != nil {
			return none, err
		}
		request, err := choose(at)
		if err == nil {
			err = input.CheckCommit(request)
		}
		if err != nil {
			return none, err
		}
		file := request.Files[0]
		present, err := at.store.Find(at.tree, file.Path)
		saved = Saved{Path: file.Path, Commit: commit.String(), Unchanged: holds(present, file.Content)}
		if err != nil || saved.Unchanged {
			return none, err
		}
		return none, p.Compose(ctx, a.Snapshot, request, a.Now)
	})
	for _, event := range events {
		if event.Type == gitshelf.EventPush {
			saved.Commit, saved.Proposal = event.After, event.Proposal
		}
	}
	return saved, err
}
