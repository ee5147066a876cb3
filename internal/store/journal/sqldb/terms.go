package sqldb

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// An event is indexed under one term for each filter that it passes. A term is a
// hash, so that a path of any length and any bytes makes a small key.

const (
	termsPerInsert = 100

	// selectTermDepth finds how far back an effort reaches under one term.
	selectTermDepth = `SELECT seq FROM event_terms WHERE project_uid = $1 AND term = $2 AND seq > $3 AND seq <= $4
		ORDER BY seq DESC LIMIT 1 OFFSET $5`
)

var everyEvent = term("", "")

func term(field, value string) int64 {
	sum := sha256.Sum256([]byte(field + ":" + value))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

func filterTerms(filter journal.EventFilter) (terms []int64) {
	for _, field := range [][2]string{
		{"demand", demandKey(filter.Demand)}, {"path", filter.Path}, {"person", strings.ToLower(filter.Person)}, {"type", filter.Type},
	} {
		if field[1] != "" {
			terms = append(terms, term(field[0], field[1]))
		}
	}
	return terms
}

func eventTerms(event gitshelf.Event) []int64 {
	terms := []int64{everyEvent}
	passes := func(filter journal.EventFilter) { terms = append(terms, filterTerms(filter)...) }
	family, _, _ := strings.Cut(string(event.Type), ".")
	passes(journal.EventFilter{Type: string(event.Type), Demand: journal.DemandOf(event), Person: event.Actor.Person.Name})
	passes(journal.EventFilter{Type: family, Person: event.Actor.Person.Email})
	if event.Grant != nil {
		passes(journal.EventFilter{Person: event.Grant.Person.Name})
		passes(journal.EventFilter{Person: event.Grant.Person.Email})
	}
	paths := convert(event.Paths, func(change gitshelf.PathChange) string { return change.Path })
	if event.Attention != nil {
		paths = append(paths, event.Attention.Paths...)
	}
	if event.Purge != nil {
		paths = append(paths, event.Purge.Paths...)
	}
	seen := map[string]bool{"": true}
	for _, path := range paths {
		for ; !seen[path]; path = path[:max(strings.LastIndexByte(path, '/'), 0)] {
			seen[path] = true
			passes(journal.EventFilter{Path: path})
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

func storeEventTerms(s session, uid string, events []gitshelf.Event) error {
	for _, event := range events {
		for terms := range slices.Chunk(eventTerms(event), termsPerInsert) {
			args := bindings{uid, event.Seq, nanos(event.Time)}
			rows := convert(terms, func(term int64) string { return "($1, $2, $3, " + args.add(term) + ")" })
			if err := s.do("INSERT INTO event_terms (project_uid, seq, at, term) VALUES "+strings.Join(rows, ", "), args...); err != nil {
				return err
			}
		}
	}
	return nil
}

// FindEvents implements journal.Overviews.
func (db *DB) FindEvents(ctx context.Context, uid string, search journal.EventSearch) (found journal.EventMatches, err error) {
	terms := filterTerms(search.EventFilter)
	if len(terms) == 0 {
		terms = []int64{everyEvent}
	}
	err = db.readers.run(ctx, func(s session) (err error) {
		if found.Unsearched, err = putRarestFirst(s, uid, search, terms); err != nil {
			return err
		}
		statement, args := selectMarks(uid, max(search.After, found.Unsearched), search.Through, terms)
		found.Marks, err = all(s, scanMark, statement, args...)
		return err
	})
	return found, err
}

// putRarestFirst picks the term under which the effort reaches furthest back,
// and returns the first number that it does not reach.
func putRarestFirst(s session, uid string, search journal.EventSearch, terms []int64) (unsearched int64, _ error) {
	unsearched = math.MaxInt64
	for i := 0; i < len(terms) && unsearched > 0; i++ {
		beyond, err := all(s, scanColumn[int64], selectTermDepth, uid, terms[i], search.After, search.Through, rowLimit(search.Effort))
		if err != nil {
			return 0, err
		}
		if depth := append(beyond, 0)[0]; depth < unsearched {
			unsearched, terms[0], terms[i] = depth, terms[i], terms[0]
		}
	}
	return unsearched, nil
}

func selectMarks(uid string, after, through int64, terms []int64) (string, bindings) {
	args := bindings{uid, terms[0], after, through}
	statement := "SELECT seq, at FROM event_terms AS t WHERE project_uid = $1 AND term = $2 AND seq > $3 AND seq <= $4"
	for _, term := range terms[1:] {
		// A value and not EXISTS, which a planner may turn into a join that starts from the common term.
		statement += " AND (SELECT 1 FROM event_terms WHERE project_uid = $1 AND term = " + args.add(term) + " AND seq = t.seq) = 1"
	}
	return statement + " ORDER BY seq DESC", args
}

func scanMark(rows *sql.Rows) (mark journal.EventMark, err error) {
	var at int64
	err = rows.Scan(&mark.Seq, &at)
	mark.Time = time.Unix(0, at).UTC()
	return mark, err
}

// EventsAt implements journal.Overviews.
func (db *DB) EventsAt(ctx context.Context, uid string, seqs []int64) ([]gitshelf.Event, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	args := bindings{uid}
	places := convert(seqs, func(seq int64) string { return args.add(seq) })
	statement := "SELECT body FROM events WHERE project_uid = $1 AND seq IN (" + strings.Join(places, ", ") + ") ORDER BY seq"
	if !slices.IsSorted(seqs) {
		statement += " DESC"
	}
	page := eventPage{limit: int64(len(seqs))}
	err := db.readers.run(ctx, func(s session) error { return s.each(page.add, statement, args...) })
	return page.events, err
}
