package service

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"strings"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func (s *Service) view(project gitshelf.Project) gitshelf.Project {
	if s.config.PublicURL != "" && project.DeletedAt.IsZero() {
		project.CloneURL = strings.TrimSuffix(s.config.PublicURL, "/") + "/" + project.Name + ".git"
	}
	if s.config.SSHURL != "" && project.DeletedAt.IsZero() {
		project.SSHURL = strings.TrimSuffix(s.config.SSHURL, "/") + "/" + project.Name + ".git"
	}
	if project.Kind == gitshelf.KindShelf {
		project.SecretScan = cmp.Or(project.SecretScan, gitshelf.SecretScanOn)
	}
	return project
}

// CreateProject makes a project, or returns the one of that name and kind.
func (s *Service) CreateProject(ctx context.Context, call Call, request gitshelf.ProjectRequest) (_ gitshelf.Project, created bool, _ error) {
	request.Name, request.Kind = strings.ToLower(request.Name), cmp.Or(request.Kind, gitshelf.KindShelf)
	if err := s.permit(ctx, call, auth.CreateProject, auth.Target{Name: request.Name}); err != nil {
		return gitshelf.Project{}, false, err
	}
	if err := checkProjectName(request.Name); err != nil {
		return gitshelf.Project{}, false, err
	}
	if request.Kind != gitshelf.KindShelf && request.Kind != gitshelf.KindPlain {
		return gitshelf.Project{}, false, refusal.Invalid("%.50q is no kind of project", request.Kind).Fix("use shelf or plain")
	}
	epoch, err := s.journal.FirstEpoch(ctx)
	if err != nil {
		return gitshelf.Project{}, false, err
	}
	events, err := s.commit(ctx, write{
		call: call, action: auth.CreateProject,
		project: journal.Project{Epoch: epoch, Project: gitshelf.Project{
			Name: request.Name, UID: uuid.NewString(), Kind: request.Kind, Authors: gitshelf.AuthorsEnforce, DefaultBranch: "main",
		}},
		idempotency: idempotent(call, "create", request),
		decide: func(a *attempt) error {
			if a.Project.CreatedAt = a.Now; request.Kind == gitshelf.KindShelf {
				a.Project.SecretScan = gitshelf.SecretScanOn
				return s.receiver.Seed(a.Draft)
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
	return s.view(*events[0].Project), true, nil
}

func (s *Service) existingProject(ctx context.Context, call Call, request gitshelf.ProjectRequest) (gitshelf.Project, error) {
	existing, err := s.Project(ctx, call, request.Name)
	if err == nil && existing.Kind != request.Kind {
		return gitshelf.Project{}, refusal.New(gitshelf.ErrConflict, "%s exists already, and its kind is %s", request.Name, existing.Kind).
			Fix("ask for kind %s, or choose another name", existing.Kind)
	}
	return existing, err
}

// Project returns a live project.
func (s *Service) Project(ctx context.Context, call Call, name string) (gitshelf.Project, error) {
	project, err := s.open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return gitshelf.Project{}, err
	}
	return s.view(project.Project), nil
}

// UpdateProject changes a project's settings.
func (s *Service) UpdateProject(ctx context.Context, call Call, name string, settings gitshelf.ProjectSettings) (gitshelf.Project, error) {
	project, err := s.open(ctx, call, name, auth.ManageProject)
	if err != nil {
		return gitshelf.Project{}, err
	}
	if settings.Authors != "" && settings.Authors != gitshelf.AuthorsEnforce && settings.Authors != gitshelf.AuthorsFlag {
		return gitshelf.Project{}, refusal.Invalid("%.50q is no author policy", settings.Authors).Fix("use enforce or flag")
	}
	_, err = s.commit(ctx, write{call: call, action: auth.ManageProject, project: project, decide: func(a *attempt) error {
		before := a.Project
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
		if !reflect.DeepEqual(a.Project, before) {
			a.EmitProject(gitshelf.EventProjectUpdated)
		}
		return nil
	}})
	if err != nil {
		return gitshelf.Project{}, err
	}
	return s.Project(ctx, call, name)
}

func (s *Service) checkDefaultBranch(ctx context.Context, project journal.Project, branch string) error {
	if project.Kind == gitshelf.KindShelf {
		return refusal.New(gitshelf.ErrRefused, "a shelf's default branch is always main").Fix("leave the default branch out")
	}
	snapshot, err := s.copies.Acquire(ctx, project)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	if snapshot.Refs().Get("refs/heads/" + branch).IsZero() {
		return refusal.New(gitshelf.ErrNotFound, "%s has no branch %.200q", project.Name, branch).Fix("push that branch first")
	}
	return nil
}

func orgOfProject(name string) string {
	org, _, _ := strings.Cut(name, "/")
	return org
}
