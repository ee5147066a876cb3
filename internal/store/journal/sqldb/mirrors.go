package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	upsertMirror = `INSERT INTO mirrors (id, project_uid, name, credential, wanted_seq, cursor_seq, due_since, version, body, progress)
		VALUES ($1, $2, $3, $4, $5, 0, $6, 0, $7, '{}')
		ON CONFLICT (id) DO UPDATE SET credential = excluded.credential, wanted_seq = excluded.wanted_seq,
			due_since = COALESCE(mirrors.due_since, excluded.due_since), body = excluded.body`
	deleteMirror   = `DELETE FROM mirrors WHERE id = $1`
	markMirrorsDue = `UPDATE mirrors SET wanted_seq = $2, due_since = COALESCE(due_since, $3) WHERE project_uid = $1`
	updateProgress = `UPDATE mirrors SET version = version + 1, progress = $3, cursor_seq = $4,
		due_since = CASE WHEN wanted_seq <= $4 THEN NULL WHEN cursor_seq < $4 THEN $5 ELSE due_since END
		WHERE id = $1 AND version = $2`

	selectMirrorRows   = `SELECT body, progress, project_uid, wanted_seq, due_since, version FROM mirrors WHERE `
	selectMirror       = selectMirrorRows + `project_uid = $1 AND name = $2`
	selectMirrors      = selectMirrorRows + `project_uid = $1 ORDER BY name`
	selectLiveMirrors  = selectMirrorRows + `(SELECT deleted_at FROM projects WHERE uid = project_uid) IS NULL`
	selectDueMirrors   = selectLiveMirrors + ` AND due_since IS NOT NULL`
	selectMirrorsUsing = selectLiveMirrors + ` AND credential = $1`

	upsertMirrorRef = `INSERT INTO mirror_refs (mirror_id, ref, ours) VALUES ($1, $2, $3)
		ON CONFLICT (mirror_id, ref) DO UPDATE SET ours = excluded.ours`
	deleteMirrorRef  = `DELETE FROM mirror_refs WHERE mirror_id = $1 AND ref = $2`
	deleteMirrorRefs = `DELETE FROM mirror_refs WHERE mirror_id = $1`
	selectMirrorRefs = `SELECT ours, ref FROM mirror_refs WHERE mirror_id = $1 ORDER BY ref`
)

type mirrorBody struct {
	journal.MirrorSettings
	Asked int64
}

func storeMirrors(s session, write journal.Write) error {
	for _, id := range write.RemovedMirrors {
		if err := s.do(deleteMirror, id); err != nil {
			return err
		}
		if err := s.do(deleteMirrorRefs, id); err != nil {
			return err
		}
	}
	now := nanos(write.Events[0].Time)
	for _, mirror := range write.Mirrors {
		body, err := encodeBody(mirrorBody{MirrorSettings: mirror, Asked: lastSeq(write)})
		if err != nil {
			return err
		}
		shared := sql.NullString{String: mirror.Org + "/" + mirror.Credential, Valid: mirror.Credential != ""}
		if err := s.do(upsertMirror, mirror.ID, write.Project.UID, mirror.Name, shared, lastSeq(write), now, body); err != nil {
			return err
		}
	}
	// After a restore the remote may be ahead, which should be reported at once.
	if !slices.ContainsFunc(write.Refs, isHeadOrTag) && write.Events[0].Restore == nil {
		return nil
	}
	return s.do(markMirrorsDue, write.Project.UID, lastSeq(write), now)
}

func isHeadOrTag(change journal.RefChange) bool {
	name := plumbing.ReferenceName(change.Name)
	return name.IsBranch() || name.IsTag()
}

func scanMirror(rows *sql.Rows) (mirror journal.Mirror, err error) {
	var progress []byte
	var dueSince sql.NullInt64
	var version int64
	body, err := scanBody[mirrorBody](rows, &progress, &mirror.ProjectUID, &mirror.Wanted, &dueSince, &version)
	if err != nil {
		return mirror, err
	}
	mirror.MirrorSettings, mirror.Asked = body.MirrorSettings, body.Asked
	mirror.DueSince = timeOf(dueSince)
	mirror.Progress, err = decodeBody[journal.MirrorProgress](progress)
	mirror.Progress.Version = version
	return mirror, err
}

// Mirror implements journal.Mirrors.
func (db *DB) Mirror(ctx context.Context, uid, name string) (journal.Mirror, error) {
	return firstRow(readAll(ctx, db, scanMirror, selectMirror, uid, name))
}

// Mirrors implements journal.Mirrors.
func (db *DB) Mirrors(ctx context.Context, uid string) ([]journal.Mirror, error) {
	return readAll(ctx, db, scanMirror, selectMirrors, uid)
}

// LiveMirrors implements journal.Mirrors.
func (db *DB) LiveMirrors(ctx context.Context) ([]journal.Mirror, error) {
	return readAll(ctx, db, scanMirror, selectLiveMirrors)
}

// DueMirrors implements journal.Mirrors.
func (db *DB) DueMirrors(ctx context.Context) ([]journal.Mirror, error) {
	return readAll(ctx, db, scanMirror, selectDueMirrors)
}

// MirrorsUsing implements journal.Mirrors.
func (db *DB) MirrorsUsing(ctx context.Context, org, credential string) ([]journal.Mirror, error) {
	return readAll(ctx, db, scanMirror, selectMirrorsUsing, org+"/"+credential)
}

// MirrorRefs implements journal.Mirrors.
func (db *DB) MirrorRefs(ctx context.Context, id string) ([]journal.MirrorRef, error) {
	return readAll(ctx, db, func(rows *sql.Rows) (ref journal.MirrorRef, err error) {
		ours, err := scanBody[[]hexHash](rows, &ref.Name)
		ref.Ours = convert(ours, func(h hexHash) plumbing.Hash { return plumbing.Hash(h) })
		return ref, err
	}, selectMirrorRefs, id)
}

// SaveMirrorProgress implements journal.Mirrors.
func (db *DB) SaveMirrorProgress(ctx context.Context, id string, progress journal.MirrorProgress, refs []journal.MirrorRef) error {
	body, err := encodeBody(progress)
	if err != nil {
		return err
	}
	return db.write(ctx, func(s session) error {
		saved, err := s.exec(updateProgress, id, progress.Version, body, progress.Cursor, nanos(progress.TriedAt))
		if saved == 0 {
			return cmp.Or(err, journal.ErrMoved)
		}
		for _, ref := range refs {
			if err := storeMirrorRef(s, id, ref); err != nil {
				return err
			}
		}
		return nil
	})
}

func storeMirrorRef(s session, id string, ref journal.MirrorRef) error {
	if len(ref.Ours) == 0 {
		return s.do(deleteMirrorRef, id, []byte(ref.Name))
	}
	ours, err := encodeBody(convert(ref.Ours, func(h plumbing.Hash) hexHash { return hexHash(h) }))
	if err != nil {
		return err
	}
	return s.do(upsertMirrorRef, id, []byte(ref.Name), ours)
}

const (
	upsertSharedCredential = `INSERT INTO shared_credentials (org, name, body) VALUES ($1, $2, $3)
		ON CONFLICT (org, name) DO UPDATE SET body = excluded.body`
	deleteSharedCredential  = `DELETE FROM shared_credentials WHERE org = $1 AND name = $2`
	selectSharedCredential  = `SELECT body FROM shared_credentials WHERE org = $1 AND name = $2`
	selectSharedCredentials = `SELECT body FROM shared_credentials WHERE org = $1 ORDER BY name`
)

func storeCredentials(s session, change journal.Change) error {
	for _, credential := range change.Credentials {
		if err := storeSharedCredential(s, credential); err != nil {
			return err
		}
	}
	return nil
}

func storeSharedCredential(s session, credential journal.SharedCredential) error {
	if credential.SecretID == "" {
		return s.do(deleteSharedCredential, credential.Org, credential.Name)
	}
	body, err := encodeBody(credential)
	if err != nil {
		return err
	}
	return s.do(upsertSharedCredential, credential.Org, credential.Name, body)
}

func scanSharedCredential(rows *sql.Rows) (journal.SharedCredential, error) {
	return scanBody[journal.SharedCredential](rows)
}

// SharedCredential implements journal.Mirrors.
func (db *DB) SharedCredential(ctx context.Context, org, name string) (journal.SharedCredential, error) {
	return firstRow(readAll(ctx, db, scanSharedCredential, selectSharedCredential, org, name))
}

// SharedCredentials implements journal.Mirrors.
func (db *DB) SharedCredentials(ctx context.Context, org string) ([]journal.SharedCredential, error) {
	return listDirectory(ctx, db, scanSharedCredential, selectSharedCredentials, org)
}
