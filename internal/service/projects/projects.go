// Package projects creates, lists, changes and deletes projects.
package projects

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/quota"
)

// Service is safe for concurrent use.
type Service struct {
	Journal interface {
		journal.Projects
		journal.Events
		journal.Directory
		journal.Mirrors
		journal.Archive
	}
	Access   *access.Checker
	Writes   *write.Engine
	Copies   *repo.Manager
	Receiver *push.Receiver
	Quota    quota.Meter
	// Created runs before the caller hears of a new project, which is stored by then.
	Created func(context.Context, gitshelf.Project)
	// PublicURL and SSHURL are the bases of clone URLs. Either may be "".
	PublicURL, SSHURL string
	Now               func() time.Time
	Log               *slog.Logger
}

func (s *Service) view(project gitshelf.Project) gitshelf.Project {
	if s.PublicURL != "" && project.DeletedAt.IsZero() {
		project.CloneURL = strings.TrimSuffix(s.PublicURL, "/") + "/" + project.Name + ".git"
	}
	if s.SSHURL != "" && project.DeletedAt.IsZero() {
		project.SSHURL = strings.TrimSuffix(s.SSHURL, "/") + "/" + project.Name + ".git"
	}
	if project.Kind == gitshelf.KindShelf {
		project.SecretScan = cmp.Or(project.SecretScan, gitshelf.SecretScanOn)
		project.Rules = cmp.Or(project.Rules, gitshelf.RulesReview)
	}
	return project
}

// Create makes a project, or returns the one of that name and kind.
func (s *Service) Create(ctx context.Context, call access.Call, request gitshelf.ProjectRequest) (_ gitshelf.Project, created bool, _ error) {
	request.Name, request.Kind = strings.ToLower(request.Name), cmp.Or(request.Kind, gitshelf.KindShelf)
	if err := s.Access.Permit(ctx, call, auth.CreateProject, auth.Target{Name: request.Name}); err != nil {
		return gitshelf.Project{}, false, err
	}
	if err := input.CheckProjectName(request.Name); err != nil {
		return gitshelf.Project{}, false, err
	}
	if request.Kind != gitshelf.KindShelf && request.Kind != gitshelf.KindPlain {
		return gitshelf.Project{}, false, refusal.Invalid("%.50q is no kind of project", request.Kind).Fix("use shelf or plain")
	}
	epoch, err := s.Journal.FirstEpoch(ctx)
	if err != nil {
		return gitshelf.Project{}, false, err
	}
	events, err := s.Writes.Commit(ctx, write.Request{
		Call: call, Action: auth.CreateProject,
		Project: journal.Project{Epoch: epoch, Project: gitshelf.Project{
			Name: request.Name, UID: uuid.NewString(), Kind: request.Kind, Authors: gitshelf.AuthorsEnforce, DefaultBranch: "main",
		}},
		Key: write.KeyOf(call, "create", request),
		Decide: func(a *write.Attempt) error {
			a.Project.CreatedAt = a.Now
			if request.Kind == gitshelf.KindShelf {
				a.Project.SecretScan, a.Project.Rules = gitshelf.SecretScanOn, gitshelf.RulesReview
				return s.Receiver.Seed(a.Draft)
			}
			a.EmitProject(gitshelf.EventProjectCreated)
			return nil
		},
	})
	if errors.Is(err, journal.ErrNameTaken) {
		existing, err := s.existingProject(ctx, call, request)
		return existing, false, err
	}
	if err != nil {
		return gitshelf.Project{}, false, err
	}
	s.Created(ctx, *events[0].Project)
	return s.view(*events[0].Project), true, nil
}

func (s *Service) existingProject(ctx context.Context, call access.Call, request gitshelf.ProjectRequest) (gitshelf.Project, error) {
	existing, err := s.Get(ctx, call, request.Name)
	if err == nil && existing.Kind != request.Kind {
		return gitshelf.Project{}, refusal.New(gitshelf.ErrConflict, "%s exists already, and its kind is %s", request.Name, existing.Kind).
			Fix("ask for kind %s, or choose another name", existing.Kind)
	}
	return existing, err
}

// Get returns a live project.
func (s *Service) Get(ctx context.Context, call access.Call, name string) (gitshelf.Project, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return gitshelf.Project{}, err
	}
	return s.view(project.Project), nil
}

// Update changes a project's settings.
func (s *Service) Update(ctx context.Context, call access.Call, name string, settings gitshelf.ProjectSettings) (gitshelf.Project, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ManageProject)
	if err != nil {
		return gitshelf.Project{}, err
	}
	if settings.Authors != "" && settings.Authors != gitshelf.AuthorsEnforce && settings.Authors != gitshelf.AuthorsFlag {
		return gitshelf.Project{}, refusal.Invalid("%.50q is no author policy", settings.Authors).Fix("use enforce or flag")
	}
	switch rules := settings.Rules; {
	case rules != "" && rules != gitshelf.RulesReview && rules != gitshelf.RulesOpen:
		return gitshelf.Project{}, refusal.Invalid("%.50q is no policy on rules", rules).Fix("use review or open")
	case rules != "" && project.Kind != gitshelf.KindShelf:
		return gitshelf.Project{}, refusal.New(gitshelf.ErrRefused, "a plain project has no rules to review").Fix("leave the policy on rules out")
	}
	_, err = s.Writes.Commit(ctx, write.Request{Call: call, Action: auth.ManageProject, Project: project, Decide: func(a *write.Attempt) error {
		before := a.Project
		a.Project.Rules = cmp.Or(settings.Rules, before.Rules)
		a.Project.Authors = cmp.Or(settings.Authors, before.Authors)
		a.Project.DefaultBranch = cmp.Or(settings.DefaultBranch, before.DefaultBranch)
		if a.Project.DefaultBranch != before.DefaultBranch {
			if err := s.checkDefaultBranch(ctx, before, a.Project.DefaultBranch); err != nil {
				return err
			}
		}
		if err := applySecretSettings(&a.Project.Project, settings); err != nil {
			return err
		}
		if err := applyOrgRules(&a.Project.Project, settings.OrgRules); err != nil {
			return err
		}
		if !reflect.DeepEqual(a.Project, before) {
			a.EmitProject(gitshelf.EventProjectUpdated)
		}
		return nil
	}})
	if err != nil {
		return gitshelf.Project{}, err
	}
	return s.Get(ctx, call, name)
}

func (s *Service) checkDefaultBranch(ctx context.Context, project journal.Project, branch string) error {
	if project.Kind == gitshelf.KindShelf {
		return refusal.New(gitshelf.ErrRefused, "a shelf's default branch is always main").Fix("leave the default branch out")
	}
	snapshot, err := s.Copies.Acquire(ctx, project)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	if snapshot.Refs().Get("refs/heads/" + branch).IsZero() {
		return refusal.New(gitshelf.ErrNotFound, "%s has no branch %.200q", project.Name, branch).Fix("push that branch first")
	}
	return nil
}

// maxSecretPathBytes is small because each request reads the project's row.
const maxSecretPathBytes = 8 << 10

// applySecretSettings changes where a shelf allows credentials.
func applySecretSettings(project *gitshelf.Project, settings gitshelf.ProjectSettings) error {
	switch scan := settings.SecretScan; {
	case scan == "" && len(settings.AllowSecrets)+len(settings.DisallowSecrets) == 0:
		return nil
	case project.Kind != gitshelf.KindShelf:
		return refusal.New(gitshelf.ErrRefused, "a plain project is never scanned for credentials").Fix("leave the settings of the scan out")
	case scan != "" && scan != gitshelf.SecretScanOn && scan != gitshelf.SecretScanOff:
		return refusal.Invalid("%.50q is no setting of the secret scan", scan).Fix("use on or off")
	}
	paths := slices.Clone(project.SecretPaths)
	for _, path := range settings.AllowSecrets {
		path = strings.TrimSuffix(path, "/")
		if !input.IsPath(path) || !utf8.ValidString(path) || strings.Contains(path, "*") {
			return refusal.Invalid("the path %.200q names no file or folder", path).Fix("give paths from the root without patterns, such as index/test-keys/")
		}
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, path := range settings.DisallowSecrets {
		paths = slices.DeleteFunc(paths, func(allowed string) bool { return allowed == strings.TrimSuffix(path, "/") })
	}
	if len(strings.Join(paths, " ")) > maxSecretPathBytes {
		return refusal.Invalid("a shelf allows credentials in %d bytes of paths at most", maxSecretPathBytes).Fix("name the folders that hold them")
	}
	project.SecretScan, project.SecretPaths = cmp.Or(settings.SecretScan, project.SecretScan), paths
	return nil
}

// Usage returns what a project stores, and its limit.
func (s *Service) Usage(ctx context.Context, call access.Call, name string) (gitshelf.Usage, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return gitshelf.Usage{}, err
	}
	return s.Quota.Usage(ctx, project.Project)
}

// SetQuota gives a project a limit of its own, which may be below what it stores.
func (s *Service) SetQuota(ctx context.Context, call access.Call, name string, quota gitshelf.Quota) (gitshelf.Project, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ManageServer)
	if err != nil {
		return gitshelf.Project{}, err
	}
	if quota < gitshelf.QuotaNone {
		return gitshelf.Project{}, refusal.Invalid("%d is no quota", quota).Fix("give a number of bytes, -1 for no limit, or 0 for the server's default")
	}
	_, err = s.Writes.Commit(ctx, write.Request{Call: call, Action: auth.ManageServer, Project: project, Decide: func(a *write.Attempt) error {
		if a.Project.Quota != quota {
			a.Project.Quota = quota
			a.EmitProject(gitshelf.EventProjectUpdated)
		}
		return nil
	}})
	if err != nil {
		return gitshelf.Project{}, err
	}
	return s.Get(ctx, call, name)
}

// Delete frees the name and stops the tokens. The journal keeps the rest.
func (s *Service) Delete(ctx context.Context, call access.Call, name string) error {
	project, err := s.Access.Open(ctx, call, name, auth.ManageProject)
	if err != nil {
		return err
	}
	_, err = s.Writes.Commit(ctx, write.Request{Call: call, Action: auth.ManageProject, Project: project, Decide: func(a *write.Attempt) error {
		a.Project.DeletedAt = a.Now
		a.EmitProject(gitshelf.EventProjectDeleted)
		return nil
	}})
	if err != nil {
		return err
	}
	if err := s.Copies.Drop(ctx, project.UID); err != nil {
		s.Log.Warn("could not remove a deleted project's copy", "project", project.Name, "cause", err)
	}
	return nil
}

// Undelete restores the project of that name that was deleted last,
// under the name as, if one is given.
func (s *Service) Undelete(ctx context.Context, call access.Call, name, as string) (gitshelf.Project, error) {
	name, as = strings.ToLower(name), strings.ToLower(cmp.Or(as, name))
	for _, target := range []string{name, as} {
		if err := s.Access.Permit(ctx, call, auth.ManageOrg, auth.Target{Name: target}); err != nil {
			return gitshelf.Project{}, err
		}
	}
	if err := cmp.Or(input.CheckProjectName(name), input.CheckProjectName(as)); err != nil {
		return gitshelf.Project{}, err
	}
	key := write.KeyOf(call, "undelete "+name, as)
	events, err := s.Writes.EarlierResult(ctx, key)
	if err == nil && events == nil {
		events, err = s.undelete(ctx, call, name, as, key)
	}
	if errors.Is(err, journal.ErrNameTaken) {
		err = refusal.New(gitshelf.ErrConflict, "another project is now named %s", as).
			Fix("restore this one under a free name: gitshelf project undelete %s --as %s-restored", name, as)
	}
	if err != nil {
		return gitshelf.Project{}, err
	}
	return s.view(*events[0].Project), nil
}

func (s *Service) undelete(ctx context.Context, call access.Call, name, as string, key write.Key) ([]gitshelf.Event, error) {
	gone := refusal.New(gitshelf.ErrNotFound, "no project named %s was deleted in the last %d days", name, gitshelf.UndeleteWindow/(24*time.Hour)).
		Fix("see what can be restored: gitshelf project list --deleted")
	project, err := s.Journal.LastDeletedProject(ctx, name)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, gone
	}
	if err != nil {
		return nil, err
	}
	events, err := s.Writes.Commit(ctx, write.Request{Call: call, Action: auth.ManageOrg, Project: project, OnDeleted: true, Key: key, Decide: func(a *write.Attempt) error {
		if a.Project.DeletedAt.Before(a.Now.Add(-gitshelf.UndeleteWindow)) {
			return gone
		}
		a.Project.Name, a.Project.DeletedAt = as, time.Time{}
		a.EmitProject(gitshelf.EventProjectUndeleted)
		return nil
	}})
	if errors.Is(err, journal.ErrNotFound) {
		return nil, gone // a sweep came first
	}
	return events, err
}
