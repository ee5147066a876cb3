// Package mirrors manages a project's mirrors and the credentials that they
// share. Package mirror/engine does the pushing.
package mirrors

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/engine"
)

// Service is safe for concurrent use.
type Service struct {
	Journal interface {
		journal.Projects
		journal.AttentionItems
		journal.Mirrors
	}
	Access *access.Checker
	Writes *write.Engine
	Copies *repo.Manager
	Engine *engine.Engine
	Now    func() time.Time
}

// List lists a project's mirrors by name.
func (s *Service) List(ctx context.Context, call access.Call, projectName string) (statuses []gitshelf.MirrorStatus, _ error) {
	project, err := s.Access.Open(ctx, call, projectName, auth.ReadProject)
	if err != nil {
		return nil, err
	}
	mirrors, err := s.Journal.Mirrors(ctx, project.UID)
	for _, mirror := range mirrors {
		statuses = append(statuses, engine.Status(project, mirror, s.Now()))
	}
	return statuses, err
}

// Get shows one mirror.
func (s *Service) Get(ctx context.Context, call access.Call, projectName, name string) (gitshelf.MirrorStatus, error) {
	project, err := s.Access.Open(ctx, call, projectName, auth.ReadProject)
	if err != nil {
		return gitshelf.MirrorStatus{}, err
	}
	mirror, err := s.findMirror(ctx, project, name)
	return engine.Status(project, mirror, s.Now()), err
}

func (s *Service) findMirror(ctx context.Context, project journal.Project, name string) (journal.Mirror, error) {
	name = strings.ToLower(name)
	if err := input.CheckName("mirror", name); err != nil {
		return journal.Mirror{}, err
	}
	mirror, err := s.Journal.Mirror(ctx, project.UID, name)
	if errors.Is(err, journal.ErrNotFound) {
		err = refusal.New(gitshelf.ErrNotFound, "%s has no mirror named %s", project.Name, name).Fix("see its mirrors: gitshelf mirror list %s", project.Name)
	}
	return mirror, err
}

// Remove stops a mirror and forgets its secret. The remote stays as it is.
func (s *Service) Remove(ctx context.Context, call access.Call, projectName, name string) error {
	project, err := s.Access.Open(ctx, call, projectName, auth.ManageProject)
	if err != nil {
		return err
	}
	var mirror journal.Mirror
	_, err = s.Writes.Commit(ctx, write.Request{Call: call, Action: auth.ManageProject, Project: project, Decide: func(a *write.Attempt) (err error) {
		if mirror, err = s.findMirror(ctx, project, name); err != nil {
			return err
		}
		a.Emit(gitshelf.Event{Type: gitshelf.EventMirrorRemoved, Mirror: &mirror.Mirror})
		return s.dropMirror(ctx, a, mirror.ID)
	}})
	if err != nil {
		return err
	}
	s.Engine.Restart(ctx, project.UID, mirror.Name)
	s.Engine.Forget(ctx, mirror.SecretID)
	return nil
}

func (s *Service) dropMirror(ctx context.Context, a *write.Attempt, id string) error {
	a.RemovedMirrors = append(a.RemovedMirrors, id)
	return a.SetAlerts(ctx, mirrorOwner(id), nil)
}

// Sync has a mirror try now, and returns the sequence number that the try covers.
func (s *Service) Sync(ctx context.Context, call access.Call, projectName, name string, request gitshelf.MirrorSync) (int64, error) {
	project, err := s.Access.Open(ctx, call, projectName, auth.ManageProject)
	if err != nil {
		return 0, err
	}
	if !request.Force && request.Ref+request.Over != "" {
		return 0, refusal.Invalid("ref and over only limit force").Fix("leave them out, or give force too")
	}
	key := write.KeyOf(call, "sync mirror "+project.UID+" "+name, request)
	events, err := s.Writes.Commit(ctx, write.Request{Call: call, Action: auth.ManageProject, Project: project, Key: key, Decide: func(a *write.Attempt) error {
		mirror, err := s.findMirror(ctx, project, name)
		if err != nil {
			return err
		}
		given := reportedValues(mirror, request)
		if len(given) == 0 && request.Ref+request.Over != "" {
			return refusal.New(gitshelf.ErrConflict, "the mirror %s reports no such diverged value, so nothing was overwritten", mirror.Name).
				Fix("see how it stands now: gitshelf mirror sync %s %s", project.Name, mirror.Name)
		}
		giveUp(&mirror, given, a.NextSeq())
		a.Mirrors = append(a.Mirrors, mirror.MirrorSettings)
		a.Emit(gitshelf.Event{Type: gitshelf.EventMirrorSyncRequested, Mirror: &mirror.Mirror, Forced: len(given) > 0})
		return nil
	}})
	if err != nil {
		return 0, err
	}
	s.Engine.Hurry(project.UID, events[0].Mirror.Name)
	return events[0].Seq, nil
}

// reportedValues returns the diverged remote values that a request forces.
func reportedValues(mirror journal.Mirror, request gitshelf.MirrorSync) (values []journal.Ref) {
	for _, ref := range mirror.Progress.Stopped {
		if request.Force && engine.IsDiverged(ref) && (request.Ref == "" || request.Ref == ref.Ref) && strings.HasPrefix(ref.Remote, request.Over) {
			values = append(values, journal.Ref{Name: ref.Ref, ID: plumbing.NewHash(ref.Remote)})
		}
	}
	return values
}

// giveUp lets the mirror overwrite remote values, along with any that its
// worker has yet to hear of.
func giveUp(mirror *journal.Mirror, values []journal.Ref, seq int64) {
	if mirror.OverwriteSeq == mirror.Progress.OverwriteSeq {
		mirror.Overwrite = nil
	}
	if len(values) > 0 {
		mirror.Overwrite, mirror.OverwriteSeq = append(mirror.Overwrite, values...), seq
	}
}

func mirrorOwner(id string) string { return "mirror:" + id }

// Alert makes the problems the mirror's open attention items. It leaves alone what a person has dismissed.
func (s *Service) Alert(ctx context.Context, project journal.Project, mirror journal.MirrorSettings, problems []engine.Alert) error {
	_, err := s.Writes.Commit(ctx, write.Request{Project: project, Decide: func(a *write.Attempt) error {
		current, err := s.Journal.Mirror(ctx, project.UID, mirror.Name)
		if errors.Is(err, journal.ErrNotFound) || err == nil && current.ID != mirror.ID {
			return nil
		}
		if err != nil {
			return err
		}
		owner := mirrorOwner(mirror.ID)
		standing, err := s.Journal.Attention(ctx, project.UID, journal.AttentionQuery{Owner: owner, States: journal.Unresolved})
		if err != nil {
			return err
		}
		var alerts []write.Alert
		for _, problem := range problems {
			if !problem.Told || slices.ContainsFunc(standing, func(item journal.AttentionItem) bool { return item.Key == problem.Key }) {
				alerts = append(alerts, write.Alert{Key: problem.Key, Item: problem.Item})
			}
		}
		return a.SetAlerts(ctx, owner, alerts)
	}})
	return err
}
