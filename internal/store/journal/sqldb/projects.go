package sqldb

import (
	"context"
	"database/sql"
	"math"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	insertProject = `INSERT INTO projects (uid, name, seq, repo_seq, epoch, body)
		VALUES ($1, $2, 0, 0, 0, '') ON CONFLICT (uid) DO NOTHING`
	// This is the compare-and-swap, and it locks the row for the rest of the write.
	advanceProject = `UPDATE projects SET seq = $3 WHERE uid = $1 AND seq = $2 RETURNING body`
	updateProject  = `UPDATE projects SET name = $2, repo_seq = COALESCE($3, repo_seq), epoch = $4, deleted_at = $5, body = $6
		WHERE uid = $1`
	numberDeletion = `UPDATE projects SET deletion =
		(SELECT COALESCE(MAX(deletion), 0) + 1 FROM projects WHERE name = $2 AND deletion IS NOT NULL) WHERE uid = $1`
	clearDeletion = `UPDATE projects SET deletion = NULL WHERE uid = $1`

	selectProject            = `SELECT body, repo_seq, epoch FROM projects WHERE uid = $1`
	selectLiveProject        = `SELECT body, repo_seq, epoch FROM projects WHERE name = $1 AND deleted_at IS NULL`
	selectLastDeletedProject = `SELECT body, repo_seq, epoch FROM projects
		WHERE name = $1 AND deletion IS NOT NULL ORDER BY deletion DESC LIMIT 1`
	selectLiveProjects = `SELECT body, repo_seq, epoch FROM projects
		WHERE deleted_at IS NULL AND name >= $1 AND name < $4 AND (name > $1 OR uid > $2) ORDER BY name LIMIT $3`
	selectDeletedProjects = `SELECT body, repo_seq, epoch FROM projects
		WHERE deleted_at >= $5 AND (name, uid) > ($1, $2) AND name < $4 ORDER BY name, uid LIMIT $3`
)

// projectBody is what a project's row holds as JSON.
type projectBody struct {
	gitshelf.Project
	SeqUID    string            `json:"seqUid,omitempty"`
	Inherited journal.Inherited `json:"inherited,omitzero"`
}

func storeProject(s session, write journal.Write) error {
	project := write.Project
	wasDeleted, err := claimSeq(s, write)
	if err != nil {
		return err
	}
	public := project.Project
	public.CloneURL, public.SSHURL, public.Seq = "", "", lastSeq(write)
	body, err := encodeBody(projectBody{Project: public, SeqUID: write.End().UID, Inherited: project.Inherited})
	if err != nil {
		return err
	}
	deleted := !project.DeletedAt.IsZero()
	repoSeq := sql.NullInt64{Int64: lastSeq(write), Valid: write.MakesEntry()}
	err = s.do(updateProject, project.UID, project.Name, repoSeq, project.Epoch, nanosIf(deleted, project.DeletedAt), body)
	switch {
	case err != nil || deleted == wasDeleted:
		return err
	case deleted:
		return markDeleted(s, project)
	}
	return markRestored(s, project)
}

// claimSeq takes the write's sequence numbers, or says why they are not free.
func claimSeq(s session, write journal.Write) (wasDeleted bool, err error) {
	project := write.Project
	if project.Seq == 0 {
		if err := s.do(insertProject, project.UID, project.Name); err != nil {
			return false, err
		}
	}
	bodies, err := all(s, scanColumn[[]byte], advanceProject, project.UID, project.Seq, lastSeq(write))
	if err != nil || len(bodies) > 0 && project.Seq == 0 {
		return false, err
	}
	if len(bodies) > 0 {
		before, err := decodeBody[projectBody](bodies[0])
		if err == nil && before.SeqUID != project.SeqUID {
			err = journal.ErrMoved // The database went back in time, and gave the number out again.
		}
		return !before.DeletedAt.IsZero(), err
	}
	if _, err := firstRow(all(s, scanProject, selectProject, project.UID)); err != nil {
		return false, err
	}
	return false, journal.ErrMoved
}

func markDeleted(s session, project journal.Project) error {
	if err := s.do(numberDeletion, project.UID, project.Name); err != nil {
		return err
	}
	return s.do(suspendAttention, project.UID)
}

func markRestored(s session, project journal.Project) error {
	if err := s.do(clearDeletion, project.UID); err != nil {
		return err
	}
	return s.do(resumeAttention, project.UID)
}

// Project implements journal.Journal.
func (db *DB) Project(ctx context.Context, uid string) (journal.Project, error) {
	return firstRow(db.readProjects(ctx, selectProject, uid))
}

// LiveProject implements journal.Journal.
func (db *DB) LiveProject(ctx context.Context, name string) (journal.Project, error) {
	return firstRow(db.readProjects(ctx, selectLiveProject, name))
}

// LastDeletedProject implements journal.Journal.
func (db *DB) LastDeletedProject(ctx context.Context, name string) (journal.Project, error) {
	return firstRow(db.readProjects(ctx, selectLastDeletedProject, name))
}

// Projects implements journal.Journal.
func (db *DB) Projects(ctx context.Context, query journal.ProjectQuery) ([]journal.Project, error) {
	before := "~" // sorts after every name
	if query.Org != "" {
		// '0' is the byte after '/'.
		query.AfterName, before = max(query.AfterName, query.Org+"/"), query.Org+"0"
	}
	if query.DeletedSince.IsZero() {
		return db.readProjects(ctx, selectLiveProjects, query.AfterName, query.AfterUID, rowLimit(query.Limit), before)
	}
	return db.readProjects(ctx, selectDeletedProjects,
		query.AfterName, query.AfterUID, rowLimit(query.Limit), before, nanos(query.DeletedSince))
}

func scanProject(rows *sql.Rows) (project journal.Project, err error) {
	body, err := scanBody[projectBody](rows, &project.RepoSeq, &project.Epoch)
	project.Project, project.SeqUID, project.Inherited = body.Project, body.SeqUID, body.Inherited
	return project, err
}

// Histories implements journal.Replicas.
func (db *DB) Histories(ctx context.Context, uids []string) ([]journal.History, error) {
	if len(uids) == 0 {
		return nil, nil
	}
	var args bindings
	marks := convert(uids, func(uid string) string { return args.add(uid) })
	return readAll(ctx, db, func(rows *sql.Rows) (journal.History, error) {
		project, err := scanProject(rows)
		return journal.History{
			ProjectUID: project.UID, Epoch: project.Epoch, Deleted: !project.DeletedAt.IsZero(), Position: project.Position(),
		}, err
	}, `SELECT body, repo_seq, epoch FROM projects WHERE uid IN (`+strings.Join(marks, ", ")+`)`, args...)
}

const (
	updateDemandActivity = `UPDATE demands SET state = $3, active_at = $4 WHERE project_uid = $1 AND demand = $2`
	selectRecentDemands  = `SELECT body FROM demands WHERE project_uid = $1 AND state = $2 AND (active_at, demand) < ($3, $4)
		ORDER BY active_at DESC, demand DESC LIMIT $5`
)

func storeOverview(s session, write journal.Write) error {
	if err := storeEventTerms(s, write.Project.UID, write.Events); err != nil {
		return err
	}
	return storeDemandActivity(s, write.Project.UID, write.Demands)
}

func storeDemandActivity(s session, uid string, demands []journal.Demand) error {
	for _, demand := range demands {
		err := s.do(updateDemandActivity, uid, demandKey(demand.ID), string(demand.State), nanos(journal.ActiveAt(demand.Demand)))
		if err != nil {
			return err
		}
	}
	return nil
}

// RecentDemands implements journal.Overviews.
func (db *DB) RecentDemands(ctx context.Context, uid string, query journal.DemandQuery) ([]journal.Demand, error) {
	before := int64(math.MaxInt64)
	if query.BeforeID != "" {
		before = nanos(query.BeforeTime)
	}
	return readAll(ctx, db, scanDemand, selectRecentDemands, uid, string(query.State), before, demandKey(query.BeforeID), rowLimit(query.Limit))
}
