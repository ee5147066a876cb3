package attention

import (
	"context"
	"errors"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func (s *Service) findAttention(ctx context.Context, project journal.Project, id string) (journal.AttentionItem, error) {
	item, err := journal.FindAttention(ctx, s.Journal, project.UID, id)
	if errors.Is(err, journal.ErrNotFound) {
		err = refusal.New(gitshelf.ErrNotFound, "%s has no attention item %.100q", project.Name, id).
			Fix("see them with: gitshelf attention list %s", project.Name)
	}
	return item, err
}

func (s *Service) findUnresolved(ctx context.Context, project journal.Project, id string) (journal.AttentionItem, error) {
	item, err := s.findAttention(ctx, project, id)
	if err == nil && item.State == gitshelf.AttentionResolved {
		err = refusal.New(gitshelf.ErrConflict, "the item is resolved already").
			Fix("see how with: gitshelf attention show %s %s", project.Name, item.ID)
	}
	return item, err
}

// Show returns an item, with the sides of a conflict or a proposal, or of one path of it.
func (s *Service) Show(ctx context.Context, call access.Call, name, id, path string) (view gitshelf.AttentionView, err error) {
	project, item, err := s.openItem(ctx, call, name, id)
	view.AttentionItem = item
	if err != nil || !hasChanges(item) || item.State == gitshelf.AttentionResolved {
		return view, err
	}
	err = s.inspect(ctx, call, project, func(snapshot *repo.Snapshot, p *push.Push) (err error) {
		show := p.Show
		if item.Kind == gitshelf.AttentionProposal {
			show = p.ShowProposal
		}
		view, err = show(ctx, snapshot, item, path)
		return err
	})
	return view, err
}

type (
	// Report is what Show returns, with the lines that land and the choices that were made.
	Report = push.Report
	// Choice is what became of a path that conflicted.
	Choice = push.Choice
)

// Report returns an item with a page of its changes.
func (s *Service) Report(ctx context.Context, call access.Call, name, id string, page browse.PageQuery) (report Report, err error) {
	project, item, err := s.openItem(ctx, call, name, id)
	report.AttentionItem = item
	if err != nil || !hasChanges(item) {
		return report, err
	}
	err = s.inspect(ctx, call, project, func(snapshot *repo.Snapshot, p *push.Push) (err error) {
		report, err = p.Report(ctx, snapshot, item, page)
		return err
	})
	return report, err
}

func hasChanges(item gitshelf.AttentionItem) bool {
	return item.Kind == gitshelf.AttentionConflict || item.Kind == gitshelf.AttentionProposal
}

func (s *Service) openItem(ctx context.Context, call access.Call, name, id string) (journal.Project, gitshelf.AttentionItem, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return project, gitshelf.AttentionItem{}, err
	}
	item, err := s.findAttention(ctx, project, id)
	return project, item.AttentionItem, err
}

// inspect reads the project's row again, so that the copy has a commit that was kept a moment ago.
func (s *Service) inspect(ctx context.Context, call access.Call, project journal.Project, look func(*repo.Snapshot, *push.Push) error) error {
	project, err := s.Journal.Project(ctx, project.UID)
	if err != nil {
		return err
	}
	return s.Pushes.Inspect(ctx, call, project, look)
}

// Resolve resolves or dismisses an item. For a conflict that is a landing.
func (s *Service) Resolve(ctx context.Context, call access.Call, name, id string, choices gitshelf.Resolution) (gitshelf.AttentionItem, error) {
	project, err := s.Access.OpenForPerson(ctx, call, name, "resolve an attention item")
	if err != nil {
		return gitshelf.AttentionItem{}, err
	}
	item, err := s.findAttention(ctx, project, id)
	if err != nil {
		return gitshelf.AttentionItem{}, err
	}
	if err := checkResolution(choices); err != nil {
		return gitshelf.AttentionItem{}, err
	}
	choices.IdempotencyKey = ""
	w := write.Request{Call: call, Project: project, Key: write.KeyOf(call, "resolve "+item.ID, choices)}
	switch {
	case item.Kind == gitshelf.AttentionConflict:
		err = s.resolveConflict(ctx, w, item.ID, choices)
	case item.Kind == gitshelf.AttentionProposal && choices.Dismiss:
		return s.reject(ctx, w, item.ID, gitshelf.Rejection{Seen: choices.Seen})
	case item.Kind == gitshelf.AttentionProposal:
		err = refusal.Invalid("a proposal has no sides to choose from").
			Fix("see it, and the commands that approve or reject it:\n  gitshelf attention show %s %s", project.Name, item.ID)
	default:
		w.Decide = func(a *write.Attempt) error { return s.dismiss(ctx, a, item.ID, choices) }
		_, err = s.Writes.Commit(ctx, w)
	}
	if err != nil {
		return gitshelf.AttentionItem{}, err
	}
	item, err = s.findAttention(ctx, project, item.ID)
	return item.AttentionItem, err
}

func (s *Service) resolveConflict(ctx context.Context, w write.Request, id string, choices gitshelf.Resolution) error {
	_, err := s.Pushes.Compose(ctx, w, func(a *write.Attempt, p *push.Push) (push.Purpose, error) {
		item, err := s.findUnresolved(ctx, a.Project, id)
		if err != nil {
			return push.Purpose{}, err
		}
		if a.Snapshot.Refs().Get(item.Ref).String() != item.Commit {
			return push.Purpose{}, journal.ErrMoved
		}
		return push.Purpose{Demand: item.Demand, Item: id, Dismiss: choices.Dismiss}, p.Resolve(ctx, a.Snapshot, item.AttentionItem, choices, a.Now)
	})
	return err
}

func (s *Service) dismiss(ctx context.Context, a *write.Attempt, id string, choices gitshelf.Resolution) error {
	item, err := s.findUnresolved(ctx, a.Project, id)
	if err != nil {
		return err
	}
	if !choices.Dismiss {
		return refusal.Invalid("an item of the kind %s has no sides to choose from", item.Kind).
			Fix("dismiss it once it is dealt with:\n  gitshelf attention resolve %s %s --dismiss", a.Project.Name, id)
	}
	item.State, item.ResolvedAt, item.ResolvedBy, item.Dismissed = gitshelf.AttentionResolved, a.Now, a.Actor, true
	a.Attention = append(a.Attention, item)
	a.Emit(gitshelf.Event{Type: gitshelf.EventAttentionResolved, Attention: &item.AttentionItem})
	return nil
}

func checkResolution(r gitshelf.Resolution) error {
	if chooses := r.Keep != "" || len(r.Sides) > 0 || len(r.Files) > 0; chooses == r.Dismiss {
		return refusal.Invalid("a resolution either chooses or dismisses").Fix("keep a side or supply merged files, or else dismiss the item")
	}
	// The paths are held to the rules of a commit's, which has each only once.
	paths, sides := slices.Clone(r.Files), []gitshelf.Side{}
	if r.Keep != "" {
		sides = append(sides, r.Keep)
	}
	for _, choice := range r.Sides {
		paths, sides = append(paths, gitshelf.FileEdit{Path: choice.Path}), append(sides, choice.Keep)
	}
	for _, side := range sides {
		if side != gitshelf.SideMain && side != gitshelf.SideKept && side != gitshelf.SideBoth {
			return refusal.Invalid("%.50q is no side of a conflict", side).Fix("keep main, kept for the commit that did not land, or both")
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return input.CheckCommit(gitshelf.CommitRequest{Message: "Resolve", Files: paths})
}
