package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	upsertToken = `INSERT INTO tokens (id, project_uid, demand, live_until, body, pod_uid) VALUES ($1, $2, $3, $4, $5, NULLIF($6, ''))
		ON CONFLICT (id) DO UPDATE SET demand = excluded.demand, live_until = excluded.live_until, body = excluded.body
		WHERE tokens.project_uid = excluded.project_uid`
	// A revoked token's live_until is null, and so fails the comparison.
	extendToken    = `UPDATE tokens SET live_until = $2, body = $3 WHERE id = $1 AND live_until <= $2`
	selectToken    = `SELECT body, project_uid FROM tokens WHERE id = $1`
	selectPodToken = `SELECT body, project_uid FROM tokens WHERE pod_uid = $1 ORDER BY live_until IS NULL, id DESC LIMIT 1`
	selectGrant    = `SELECT t.body, p.body, p.repo_seq, p.epoch FROM tokens t JOIN projects p ON p.uid = t.project_uid WHERE t.id = $1`

	selectTokens       = `SELECT body, project_uid FROM tokens WHERE project_uid = $1 AND id > $2 ORDER BY id LIMIT $3`
	selectDemandTokens = `SELECT body, project_uid FROM tokens
		WHERE project_uid = $1 AND demand = $4 AND id > $2 ORDER BY id LIMIT $3`
	// "id || ''" keeps the planner off the indexes by id, where it would walk
	// past every token that has ever expired.
	selectLiveTokens = `SELECT body, project_uid FROM tokens
		WHERE project_uid = $1 AND live_until > $4 AND id || '' > $2 ORDER BY id || '' LIMIT $3`
	selectLiveDemandTokens = `SELECT body, project_uid FROM tokens
		WHERE project_uid = $1 AND demand = $4 AND live_until > $5 AND id || '' > $2 ORDER BY id || '' LIMIT $3`
	selectAllLiveTokens = `SELECT body, project_uid FROM tokens WHERE live_until > $1 ORDER BY id || ''`
)

type tokenBody struct {
	gitshelf.Token
	// Paths takes the place of the token's own, which would store an empty list
	// (no path) as nil (nearly all).
	Paths    []string `json:"paths,omitzero"`
	KeyID    string   `json:"keyId"`
	Accounts []string `json:"accounts,omitempty"`
}

func bodyOfToken(token journal.Token) tokenBody {
	return tokenBody{Token: token.Token, Paths: token.Paths, KeyID: token.KeyID, Accounts: token.Accounts}
}

func storeTokens(s session, write journal.Write) error {
	for _, token := range write.Tokens {
		body, err := encodeBody(bodyOfToken(token))
		if err != nil {
			return err
		}
		liveUntil := nanosIf(token.RevokedAt.IsZero(), token.ExpiresAt)
		stored, err := s.exec(upsertToken, token.ID, write.Project.UID, demandKey(token.Demand), liveUntil, body, token.Pod.UID)
		if err != nil {
			return err
		}
		if stored == 0 || token.ProjectUID != "" && token.ProjectUID != write.Project.UID {
			return fmt.Errorf("token %q belongs to another project", token.ID)
		}
	}
	return nil
}

// ExtendToken implements journal.Journal.
func (db *DB) ExtendToken(ctx context.Context, token journal.Token) error {
	body, err := encodeBody(bodyOfToken(token))
	if err != nil {
		return err
	}
	return db.write(ctx, func(s session) error { return s.do(extendToken, token.ID, nanos(token.ExpiresAt), body) })
}

// Token implements journal.Journal.
func (db *DB) Token(ctx context.Context, id string) (journal.Token, error) {
	return firstRow(readAll(ctx, db, scanToken, selectToken, id))
}

// PodToken implements journal.Journal.
func (db *DB) PodToken(ctx context.Context, podUID string) (journal.Token, error) {
	return firstRow(readAll(ctx, db, scanToken, selectPodToken, podUID))
}

// Grant implements journal.Journal.
func (db *DB) Grant(ctx context.Context, tokenID string) (journal.Token, journal.Project, error) {
	found, err := firstRow(readAll(ctx, db, scanGrant, selectGrant, tokenID))
	if err == nil {
		err = db.confirmProjects(ctx, found.project)
	}
	return found.token, found.project, err
}

type grant struct {
	token   journal.Token
	project journal.Project
}

func scanGrant(rows *sql.Rows) (g grant, err error) {
	var encodedProject []byte
	body, err := scanBody[tokenBody](rows, &encodedProject, &g.project.RepoSeq, &g.project.Epoch)
	if err != nil {
		return g, err
	}
	project, err := decodeBody[projectBody](encodedProject)
	g.project.Project, g.project.SeqUID = project.Project, project.SeqUID
	g.token = body.row(g.project.UID)
	return g, err
}

// Tokens implements journal.Journal.
func (db *DB) Tokens(ctx context.Context, uid string, query journal.TokenQuery) ([]journal.Token, error) {
	read := func(statement string, filters ...any) ([]journal.Token, error) {
		return readAll(ctx, db, scanToken, statement, append([]any{uid, query.After, rowLimit(query.Limit)}, filters...)...)
	}
	switch demand, live := demandKey(query.Demand), !query.LiveAt.IsZero(); {
	case demand != "" && live:
		return read(selectLiveDemandTokens, demand, nanos(query.LiveAt))
	case demand != "":
		return read(selectDemandTokens, demand)
	case live:
		return read(selectLiveTokens, nanos(query.LiveAt))
	}
	return read(selectTokens)
}

// LiveTokens implements journal.Journal.
func (db *DB) LiveTokens(ctx context.Context, at time.Time) ([]journal.Token, error) {
	return readAll(ctx, db, scanToken, selectAllLiveTokens, nanos(at))
}

func scanToken(rows *sql.Rows) (journal.Token, error) {
	var uid string
	body, err := scanBody[tokenBody](rows, &uid)
	return body.row(uid), err
}

func (body tokenBody) row(projectUID string) journal.Token {
	body.Token.Paths = body.Paths
	return journal.Token{Token: body.Token, ProjectUID: projectUID, KeyID: body.KeyID, Accounts: body.Accounts}
}

const (
	upsertDemand = `INSERT INTO demands (project_uid, demand, body) VALUES ($1, $2, $3)
		ON CONFLICT (project_uid, demand) DO UPDATE SET body = excluded.body`
	selectDemand  = `SELECT body FROM demands WHERE project_uid = $1 AND demand = $2`
	selectDemands = `SELECT body FROM demands WHERE project_uid = $1 AND demand > $2 ORDER BY demand LIMIT $3`
)

type demandBody struct {
	gitshelf.Demand
	LastLanded hexHash `json:"lastLanded,omitzero"`
}

// demandKey is the form of a demand's id that every table is searched by.
func demandKey(id string) string { return strings.ToLower(id) }

func storeDemands(s session, write journal.Write) error {
	for _, demand := range write.Demands {
		body, err := encodeBody(demandBody{Demand: demand.Demand, LastLanded: hexHash(demand.LastLanded)})
		if err != nil {
			return err
		}
		if err := s.do(upsertDemand, write.Project.UID, demandKey(demand.ID), body); err != nil {
			return err
		}
	}
	return nil
}

// Demand implements journal.Journal.
func (db *DB) Demand(ctx context.Context, uid, id string) (journal.Demand, error) {
	return firstRow(readAll(ctx, db, scanDemand, selectDemand, uid, demandKey(id)))
}

// Demands implements journal.Journal.
func (db *DB) Demands(ctx context.Context, uid, after string, limit int) ([]journal.Demand, error) {
	return readAll(ctx, db, scanDemand, selectDemands, uid, demandKey(after), rowLimit(limit))
}

func scanDemand(rows *sql.Rows) (journal.Demand, error) {
	body, err := scanBody[demandBody](rows)
	return journal.Demand{Demand: body.Demand, LastLanded: plumbing.Hash(body.LastLanded)}, err
}
