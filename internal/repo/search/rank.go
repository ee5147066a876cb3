package search

import (
	"context"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
)

const (
	// The weights are those of the name, the title and the body. Paths break
	// ties, so that every replica pages alike.
	selectRanked = `SELECT id, path, documents.title FROM words JOIN documents ON id = words.rowid
		WHERE words MATCH ? ORDER BY bm25(words, 4, 8, 1), path`
	// Not snippet(), whose time grows with the square of a document's matches.
	selectMarked = `SELECT highlight(words, 2, ?, ?) FROM words WHERE words MATCH ? AND rowid = ?`
)

type ranked struct {
	id          int64
	path, title string
}

// Search returns one page. within is a file or folder, or "".
func (x *Index) Search(ctx context.Context, q Query, within string, offset, limit int) (gitshelf.SearchResult, error) {
	result := gitshelf.SearchResult{Hits: []gitshelf.SearchHit{}}
	q, err := x.spellOut(ctx, q)
	if err != nil {
		return result, err
	}
	match := q.all()
	found, err := x.rank(ctx, match, within)
	if err == nil && len(found) == 0 && q.some() != match {
		match = q.some()
		found, err = x.rank(ctx, match, within)
		result.Partial = len(found) > 0
	}
	if err != nil {
		return result, err
	}
	result.Total, found = len(found), found[min(offset, len(found)):]
	for _, hit := range found[:min(limit, len(found))] {
		var marked string
		if err := x.db.QueryRowContext(ctx, selectMarked, matchStart, matchEnd, match, hit.id).Scan(&marked); err != nil {
			return result, err
		}
		result.Hits = append(result.Hits, gitshelf.SearchHit{Path: hit.path, Title: hit.title, Snippet: snippet(marked)})
	}
	return result, nil
}

// rank returns the matches that are within any of places, best first.
func (x *Index) rank(ctx context.Context, match string, places ...string) (found []ranked, err error) {
	rows, err := x.db.QueryContext(ctx, selectRanked, match)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // Err reports what matters.
	for rows.Next() {
		var hit ranked
		if err := rows.Scan(&hit.id, &hit.path, &hit.title); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(places, func(place string) bool { return place == "" || strings.HasPrefix(hit.path+"/", place+"/") }) {
			found = append(found, hit)
		}
	}
	return found, rows.Err()
}
