package service

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/engine"
)

// plainName fits the names of mirrors, shared credentials and webhooks.
var plainName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)

// checkMirrorName does not repeat the name, which may be a misplaced URL or token.
func checkMirrorName(of, name string) error {
	if plainName.MatchString(name) {
		return nil
	}
	return refusal.Invalid("that is no name for a %s", of).Fix("use up to 64 letters, digits, '.', '_' and '-', starting with a letter or digit, such as github")
}

// Mirrors lists a project's mirrors by name.
func (s *Service) Mirrors(ctx context.Context, call Call, projectName string) (statuses []gitshelf.MirrorStatus, _ error) {
	project, err := s.open(ctx, call, projectName, auth.ReadProject)
	if err != nil {
		return nil, err
	}
	mirrors, err := s.journal.Mirrors(ctx, project.UID)
	for _, mirror := range mirrors {
		statuses = append(statuses, engine.Status(project, mirror, s.now()))
	}
	return statuses, err
}

// Mirror shows one mirror.
func (s *Service) Mirror(ctx context.Context, call Call, projectName, name string) (gitshelf.MirrorStatus, error) {
	project, err := s.open(ctx, call, projectName, auth.ReadProject)
	if err != nil {
		return gitshelf.MirrorStatus{}, err
	}
	mirror, err := s.findMirror(ctx, project, name)
	return engine.Status(project, mirror, s.now()), err
}

func (s *Service) findMirror(ctx context.Context, project journal.Project, name string) (journal.Mirror, error) {
	name = strings.ToLower(name)
	if err := checkMirrorName("mirror", name); err != nil {
		return journal.Mirror{}, err
	}
	mirror, err := s.journal.Mirror(ctx, project.UID, name)
	if errors.Is(err, journal.ErrNotFound) {
		err = refusal.New(gitshelf.ErrNotFound, "%s has no mirror named %s", project.Name, name).Fix("see its mirrors: gitshelf mirror list %s", project.Name)
	}
	return mirror, err
}

// RemoveMirror stops a mirror and forgets its secret. The remote stays as it is.
func (s *Service) RemoveMirror(ctx context.Context, call Call, projectName, name string) error {
	project, err := s.open(ctx, call, projectName, auth.ManageProject)
	if err != nil {
		return err
	}
	var mirror journal.Mirror
	_, err = s.commit(ctx, write{call: call, action: auth.ManageProject, project: project, decide: func(a *attempt) (err error) {
		if mirror, err = s.findMirror(ctx, project, name); err != nil {
			return err
		}
		a.Emit(gitshelf.Event{Type: gitshelf.EventMirrorRemoved, Mirror: &mirror.Mirror})
		return s.dropMirror(ctx, a, mirror.ID)
	}})
	if err != nil {
		return err
	}
	s.mirrors.Restart(ctx, project.UID, mirror.Name)
	s.mirrors.Forget(ctx, mirror.SecretID)
	return nil
}

func (s *Service) dropMirror(ctx context.Context, a *attempt, id string) error {
	a.RemovedMirrors = append(a.RemovedMirrors, id)
	return s.decideAlerts(ctx, a, mirrorOwner(id), nil)
}

// SyncMirror has a mirror try now, and returns the sequence number that the try covers.
func (s *Service) SyncMirror(ctx context.Context, call Call, projectName, name string, request gitshelf.MirrorSync) (int64, error) {
	project, err := s.open(ctx, call, projectName, auth.ManageProject)
	if err != nil {
		return 0, err
	}
	if !request.Force && request.Ref+request.Over != "" {
		return 0, refusal.Invalid("ref and over only limit force").Fix("leave them out, or give force too")
	}
	key := idempotent(call, "sync mirror "+project.UID+" "+name, request)
	events, err := s.commit(ctx, write{call: call, action: auth.ManageProject, project: project, idempotency: key, decide: func(a *attempt) error {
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
	s.mirrors.Hurry(project.UID, events[0].Mirror.Name)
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
