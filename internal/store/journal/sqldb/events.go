package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const eventPageBytes = 4 << 20

const (
	insertEvent = `INSERT INTO events (project_uid, seq, type, demand, body) VALUES ($1, $2, $3, $4, $5)`
	selectEvent = `SELECT body FROM events WHERE project_uid = $1 AND seq = $2`
)

func storeEvents(s session, write journal.Write) error {
	for _, event := range write.Events {
		body, err := encodeBody(event)
		if err != nil {
			return err
		}
		demand := demandKey(journal.DemandOf(event))
		about := sql.NullString{String: demand, Valid: demand != ""}
		if err := s.do(insertEvent, write.Project.UID, event.Seq, string(event.Type), about, body); err != nil {
			return err
		}
	}
	return nil
}

// Events implements journal.Journal.
func (db *DB) Events(ctx context.Context, uid string, query journal.EventQuery) ([]gitshelf.Event, bool, error) {
	page := eventPage{limit: rowLimit(query.Limit)}
	statement, args := selectEvents(uid, query)
	if err := db.readers.run(ctx, func(s session) error { return s.each(page.add, statement, args...) }); err != nil {
		return nil, false, err
	}
	if query.Latest {
		slices.Reverse(page.events)
	}
	if len(page.events) > 0 {
		last := page.events[len(page.events)-1]
		if err := db.standbys.confirm(ctx, storedWrite{uid, journal.Position{Seq: last.Seq, UID: last.UID}}); err != nil {
			return nil, false, err
		}
	}
	return page.events, page.more, nil
}

// EventUID implements journal.Journal.
func (db *DB) EventUID(ctx context.Context, uid string, seq int64) (string, error) {
	return firstRow(readAll(ctx, db, scanEventUID, selectEvent, uid, seq))
}

func scanEventUID(rows *sql.Rows) (string, error) {
	event, err := scanBody[struct {
		UID string `json:"uid"`
	}](rows)
	return event.UID, err
}

// requirePosition fails with journal.ErrMoved if the journal has lost the event.
func requirePosition(s session, uid string, at journal.Position) error {
	found, err := all(s, scanEventUID, selectEvent, uid, at.Seq)
	if err == nil && (len(found) == 0 || !at.Matches(found[0])) {
		return journal.ErrMoved
	}
	return err
}

func selectEvents(uid string, query journal.EventQuery) (statement string, args []any) {
	// One row past the limit shows whether more remain.
	args = []any{uid, query.After, min(rowLimit(query.Limit), math.MaxInt64-1) + 1}
	var filters, direction string
	if query.Type != "" {
		args = append(args, string(query.Type))
		filters += fmt.Sprintf(" AND type = $%d", len(args))
	}
	if query.Demand != "" {
		args = append(args, demandKey(query.Demand))
		filters += fmt.Sprintf(" AND demand = $%d", len(args))
	}
	if query.Latest {
		direction = " DESC"
	}
	return "SELECT body FROM events WHERE project_uid = $1 AND seq > $2" + filters + " ORDER BY seq" + direction + " LIMIT $3", args
}

type eventPage struct {
	limit  int64
	events []gitshelf.Event
	bytes  int
	more   bool
}

func (p *eventPage) add(rows *sql.Rows) error {
	var body []byte
	if err := rows.Scan(&body); err != nil {
		return err
	}
	p.bytes += len(body)
	if len(p.events) > 0 && (int64(len(p.events)) == p.limit || p.bytes > eventPageBytes) {
		p.more = true
		return errPageFull
	}
	event, err := decodeBody[gitshelf.Event](body)
	p.events = append(p.events, event)
	return err
}
