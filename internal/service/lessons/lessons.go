// Package lessons lands one document at a time, for an agent that writes without a clone,
// and looks after lessons as they age. Unlike the commit API, it never replaces text
// without its caller seeing that text.
package lessons

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/text/unicode/norm"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/keylock"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/catalog"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/events"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/pushes"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/tally"
)

// Service is safe for concurrent use.
type Service struct {
	Journal  journal.Lessons
	Access   *access.Checker
	Pushes   *pushes.Service
	Events   *events.Service
	Catalogs *catalog.Cache
	Uses     *tally.Counter
	Now      func() time.Time

	listLocks keylock.Set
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
	// Notes are those that a push of the same change would get.
	Notes []string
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

// tip is main as an operation finds it.
type tip struct {
	store        *odb.Store
	commit, tree odb.ID
	lessons      *catalog.Catalog
}

func (s *Service) tipOf(ctx context.Context, project journal.Project, snapshot *repo.Snapshot) (at tip, err error) {
	if project.Kind != gitshelf.KindShelf {
		return at, refusal.Invalid("%s is a plain project, and this works only on a shelf", project.Name).Fix("use a clone, and git push")
	}
	at.store = snapshot.Store()
	if at.commit, err = (browse.Browser{Snapshot: snapshot, Store: at.store}).Resolve(""); err != nil {
		return at, err
	}
	if at.tree, _, err = at.store.Links(at.commit); err != nil {
		return at, err
	}
	at.lessons, err = s.Catalogs.Of(ctx, project, at.store, at.tree)
	return at, err
}

// look lends main to a caller who may take the action.
func (s *Service) look(ctx context.Context, call access.Call, name string, action auth.Action, use func(journal.Project, tip) error) error {
	project, snapshot, err := s.Access.OpenRepository(ctx, call, name, action)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	at, err := s.tipOf(ctx, project, snapshot)
	if err == nil {
		err = use(project, at)
	}
	return snapshot.Diagnose(err)
}

func holds(entry odb.Entry, content []byte) bool {
	return entry.Hash == plumbing.ComputeHash(plumbing.BlobObject, content)
}

// freePath numbers a name that another file has, or that a lesson supersedes. A repeat finds the file that it made before.
func (t tip) freePath(folder, name string, content []byte) (string, error) {
	found, err := t.store.Find(t.tree, folder)
	var entries []odb.Entry
	if err == nil {
		entries, err = t.store.Tree(odb.Subtree(found))
	}
	taken := map[string]odb.Entry{}
	for _, entry := range entries {
		taken[norm.NFC.String(strings.ToLower(entry.Name))] = entry
	}
	for number, file := 2, name+".md"; ; number++ {
		switch entry, exists := taken[file]; {
		case !exists && !t.lessons.IsClaimed(folder+"/"+file):
			return folder + "/" + file, err
		case holds(entry, content) && t.lessons.Successor(folder+"/"+entry.Name) == nil:
			return folder + "/" + entry.Name, err
		}
		file = fmt.Sprintf("%s-%d.md", name, number)
	}
}

// land commits what choose asks for, which it is asked under the project's lock. Saved is about the first file.
func (s *Service) land(
	ctx context.Context, call access.Call, name string, choose func(tip) (gitshelf.CommitRequest, error),
) (saved Saved, err error) {
	project, err := s.Access.Open(ctx, call, name, auth.WriteProject)
	if err != nil {
		return saved, err
	}
	stored, err := s.Pushes.Compose(ctx, write.Request{Call: call, Project: project}, func(a *write.Attempt, p *push.Push) (none push.Purpose, _ error) {
		at, err := s.tipOf(ctx, a.Project, a.Snapshot)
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
		saved = Saved{Path: file.Path, Commit: at.commit.String(), Unchanged: len(request.Files) == 1 && !file.Delete && holds(present, file.Content)}
		if err != nil || saved.Unchanged {
			return none, err
		}
		return none, p.Compose(ctx, a.Snapshot, request, a.Now)
	})
	for _, event := range stored {
		if event.Type == gitshelf.EventPush {
			saved.Commit, saved.Proposal = event.After, event.Proposal
		}
	}
	saved.Notes = s.Pushes.LessonNotes(ctx, project, stored)
	return saved, err
}
