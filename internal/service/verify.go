package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/upkeep/verify"
)

// Verify returns a verification of one project, or with "" of all that are live
// or can be restored.
func (s *Service) Verify(ctx context.Context, call Call, name string) (Upkeep[gitshelf.Verification], error) {
	if err := s.permit(ctx, call, auth.ManageServer, auth.Target{}); err != nil {
		return nil, err
	}
	projects, err := s.projectsToVerify(ctx, call, name)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, step func(gitshelf.UpkeepStep)) (gitshelf.Verification, error) {
		all := gitshelf.Verification{Findings: []gitshelf.Finding{}}
		for i, project := range projects {
			one, err := s.verifyProject(ctx, project.Project, func(doing string) {
				step(gitshelf.UpkeepStep{Project: project.Name, Doing: fmt.Sprintf("%s (project %d of %d)", doing, i+1, len(projects))})
			})
			if err != nil {
				return all, explain(fmt.Errorf("verify %s: %w", project.Name, err))
			}
			all.Projects, all.Events, all.Refs = all.Projects+one.Projects, all.Events+one.Events, all.Refs+one.Refs
			all.LFS = gitshelf.BlobCount{Count: all.LFS.Count + one.LFS.Count, Bytes: all.LFS.Bytes + one.LFS.Bytes}
			all.Findings = append(all.Findings, one.Findings...)
		}
		if name == "" {
			lost, err := s.lostProjects(ctx)
			all.Findings = append(all.Findings, lost...)
			return all, err
		}
		return all, nil
	}, nil
}

func (s *Service) projectsToVerify(ctx context.Context, call Call, name string) ([]journal.Project, error) {
	if name != "" {
		project, err := s.open(ctx, call, name, auth.ReadProject)
		return []journal.Project{project}, err
	}
	live, err := s.journal.Projects(ctx, journal.ProjectQuery{})
	if err != nil {
		return nil, err
	}
	deleted, err := s.journal.Projects(ctx, journal.ProjectQuery{DeletedSince: s.now().Add(-gitshelf.UndeleteWindow)})
	return append(live, deleted...), err
}

// verifyProject takes the lease for one project at a time, so that a purge need
// not wait for all.
func (s *Service) verifyProject(ctx context.Context, project gitshelf.Project, step func(doing string)) (gitshelf.Verification, error) {
	held, release, err := s.awaitLease(ctx, lease.Blobs, func() { step("waiting for a backup, purge or sweep") })
	if err != nil {
		return gitshelf.Verification{}, err
	}
	defer release()
	verifier := verify.Verifier{Journal: s.journal, Blobs: s.config.Blobs, Git: s.config.Git, Scratch: s.copies.Scratch}
	result, err := verifier.Project(held, project, step)
	if err != nil {
		return result, err
	}
	step("checking the bare copy")
	damage, err := s.copies.Check(ctx, project.UID)
	if damage != nil {
		result.Findings = append(result.Findings, gitshelf.Finding{
			Project: project.Name, Kind: gitshelf.DamageCopy,
			Message: fmt.Sprintf("this server's bare copy was damaged: %v", damage),
			Fix:     "none is needed, since the copy is rebuilt at its next use; if it happens again, check the disk",
		})
	}
	return result, err
}

// lostProjects finds the copies whose projects the journal has lost altogether,
// and which so have no attention item.
func (s *Service) lostProjects(ctx context.Context) (findings []gitshelf.Finding, _ error) {
	for _, aside := range s.copies.Asides() {
		if _, err := s.journal.Project(ctx, aside.ProjectUID); errors.Is(err, journal.ErrNotFound) {
			name := cmp.Or(aside.ProjectName, "ORG/NAME")
			findings = append(findings, gitshelf.Finding{
				Project: name, Kind: gitshelf.DamageCopy,
				Fix:     fmt.Sprintf("delete the folder, and unless the project was deleted on purpose, first bring it back: gitshelf project import %s %s", name, shell.Quote(aside.Dir)),
				Message: fmt.Sprintf("the journal has no such project, and this server has its history in %s", aside.Dir),
			})
		} else if err != nil {
			return nil, err
		}
	}
	return findings, nil
}
