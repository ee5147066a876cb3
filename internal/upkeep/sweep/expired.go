package sweep

import (
	"context"
	"errors"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const projectsPerPage = 500

// removeExpired first ends each project in the journal, where that races with an
// undelete for the sequence number, and only then deletes what it stored. So a
// sweep that dies midway leaves a note from which the next goes on.
func (r *run) removeExpired(ctx context.Context) error {
	expired, err := r.expiredProjects(ctx)
	if err != nil {
		return err
	}
	var removed []journal.RemovedProject
	for _, project := range expired {
		if r.DryRun {
			removed = append(removed, journal.RemovedProject{UID: project.UID, Name: project.Name})
			continue
		}
		err := r.holdingBlobs(ctx, func(ctx context.Context) error { return r.Journal.RemoveProject(ctx, project.UID, project.Seq) })
		if errors.Is(err, journal.ErrMoved) {
			continue
		}
		if err := r.carryOn(ctx, project.Name, err); err != nil {
			return err
		}
	}
	noted, err := r.Journal.RemovedProjects(ctx)
	if err != nil {
		return err
	}
	for _, project := range append(removed, noted...) {
		if err := r.carryOn(ctx, project.Name, r.erase(ctx, project)); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) expiredProjects(ctx context.Context) (expired []journal.Project, _ error) {
	query := journal.ProjectQuery{DeletedSince: time.Unix(0, 0), Limit: projectsPerPage}
	for {
		page, err := r.Journal.Projects(ctx, query)
		if err != nil || len(page) == 0 {
			return expired, err
		}
		for _, project := range page {
			query.AfterName, query.AfterUID = project.Name, project.UID
			if r.isPast(project.DeletedAt, gitshelf.UndeleteWindow) {
				expired = append(expired, project)
			}
		}
	}
}

func (r *run) erase(ctx context.Context, project journal.RemovedProject) error {
	r.step(gitshelf.UpkeepStep{Project: project.Name, Doing: "removing the deleted project"})
	r.done[project.UID] = true
	var err error
	if r.DryRun {
		err = r.deleteBlobs(ctx, project.UID)
	} else {
		err = r.holdingBlobs(ctx, func(ctx context.Context) error { return r.deleteAll(ctx, project) })
	}
	if err == nil {
		r.report.Projects = append(r.report.Projects, project.Name)
	}
	return err
}

func (r *run) deleteAll(ctx context.Context, project journal.RemovedProject) error {
	err := r.deleteBlobs(ctx, project.UID)
	for _, id := range project.VaultIDs {
		err = errors.Join(err, r.Vault.Delete(ctx, id))
	}
	if err == nil {
		err = r.Journal.ForgetProject(ctx, project.UID)
	}
	if err == nil {
		r.Log.Info("removed a deleted project for good", "project", project.Name, "uid", project.UID)
	}
	return err
}

func (r *run) deleteBlobs(ctx context.Context, uid string) error {
	blobs, err := r.listProject(ctx, uid)
	for i := 0; err == nil && i < len(blobs); i++ {
		err = r.delete(ctx, blobs[i], &r.report.ProjectBlobs)
	}
	return err
}
