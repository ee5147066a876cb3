package search

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
)

// Search returns one page. within is a file or folder, or "".
func (x *Index) Search(ctx context.Context, q Query, within string, offset, limit int) (gitshelf.SearchResult, error) {
	result := gitshelf.SearchResult{Hits: []gitshelf.SearchHit{}}
	r, found, err := x.rank(ctx, q, func(path string) bool { return within == "" || isWithin(path, within) })
	if err != nil {
		return result, err
	}
	found = q.withItsQuotes(found)
	result.Total = len(found)
	result.Partial = len(found) > 0 && !slices.ContainsFunc(found, func(m *match) bool { return m.terms == len(q.terms) })
	found = found[min(offset, len(found)):]
	found = found[:min(limit, len(found))]
	if err := r.completePassages(found); err != nil {
		return result, err
	}
	for _, m := range found {
		marked, err := r.markedPassage(m)
		if err != nil {
			return result, err
		}
		result.Hits = append(result.Hits, gitshelf.SearchHit{
			Path: m.path, Title: m.title, Snippet: snippet(marked), Stale: m.stale, Caution: x.Lessons.Caution(m.path),
		})
	}
	return result, nil
}

func isWithin(path, place string) bool { return strings.HasPrefix(path+"/", place+"/") }

// withItsQuotes keeps the matches that have every phrase in quotes, if any has.
func (q Query) withItsQuotes(found []*match) []*match {
	quotes := 0
	for _, t := range q.terms {
		if t.form == quoted {
			quotes++
		}
	}
	if !slices.ContainsFunc(found, func(m *match) bool { return m.quotes == quotes }) {
		return found
	}
	return slices.DeleteFunc(found, func(m *match) bool { return m.quotes < quotes })
}

// markedPassage returns a match's best passage with marks around the query's words.
// A match by name, title or markup alone gets the document's first passage.
func (r *ranking) markedPassage(m *match) (marked string, _ error) {
	var phrases []string
	for _, t := range r.found {
		for _, s := range t.spellings {
			phrases = append(phrases, s.phrase)
		}
	}
	var row *sql.Row
	if m.passage == 0 {
		row = r.tx.QueryRowContext(r.ctx, `SELECT text FROM passages WHERE rowid = ?`, m.id*maxPassages)
	} else {
		row = r.tx.QueryRowContext(r.ctx, `SELECT highlight(passages, 0, ?, ?) FROM passages WHERE passages MATCH ? AND rowid = ?`,
			matchStart, matchEnd, strings.Join(phrases, " OR "), m.passage)
	}
	if err := row.Scan(&marked); !errors.Is(err, sql.ErrNoRows) {
		return marked, err
	}
	return "", nil
}
