package search

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const (
	maxTerms = 64
	// maxTermBytes bounds the work of one phrase.
	maxTermBytes = 200
)

var termPattern = regexp.MustCompile(`["“][^"“”]*["”]\*?|\S+`)

// fillers would make every document a match when any one word does.
var fillers = strings.Fields(`a an and are as at be but by can do does for from has have how i if in is it its
	not of on or should so that the their then there this to was we what when where which why will with you`)

// Query is what a person asked for, with none of it left as FTS5's syntax.
type Query struct {
	terms []term
	// meanings are what the beginnings stand for in one index.
	meanings map[term][]term
}

type term struct {
	words  string
	prefix bool
}

// Parse refuses a query that nothing could match.
func Parse(text string) (Query, error) {
	if len(text) > wire.MaxQueryBytes {
		return Query{}, refusal.Invalid("the query has %d bytes, over the limit of %d", len(text), wire.MaxQueryBytes).
			Fix("keep the words that matter most")
	}
	q := termsOf(text)
	if len(q.terms) == 0 {
		return q, refusal.Invalid("the query has no word").
			Fix(`give words, a "phrase in quotes" or a beginning such as migrat*; for signs alone, use git grep in a clone`)
	}
	return q, nil
}

func termsOf(text string) (q Query) {
	isWordly := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
	for _, found := range termPattern.FindAllString(strings.ToLower(text), -1) {
		t := term{words: strings.Trim(found, `"“”*,.;:!?()`), prefix: strings.HasSuffix(found, "*") && !strings.HasPrefix(found, "*")}
		if len(t.words) > maxTermBytes {
			t.words, t.prefix = strings.ToValidUTF8(t.words[:maxTermBytes], ""), true
		}
		if strings.ContainsFunc(t.words, isWordly) && len(q.terms) < maxTerms && !slices.Contains(q.terms, t) {
			q.terms = append(q.terms, t)
		}
	}
	return q
}

// all matches a document with every term.
func (q Query) all() string { return q.join(q.terms, " AND ") }

// some matches a document with any term that says something.
func (q Query) some() string {
	telling := slices.DeleteFunc(slices.Clone(q.terms), func(t term) bool { return !t.prefix && slices.Contains(fillers, t.words) })
	if len(telling) == 0 {
		return q.all()
	}
	return q.join(telling, " OR ")
}

func (q Query) join(terms []term, operator string) string {
	phrases := make([]string, len(terms))
	for i, t := range terms {
		if meanings := q.meanings[t]; len(meanings) > 0 {
			phrases[i] = "(" + Query{}.join(meanings, " OR ") + ")"
		} else if phrases[i] = `"` + strings.ReplaceAll(prepare(t.words), `"`, `""`) + `"`; t.prefix {
			phrases[i] += "*"
		}
	}
	return strings.Join(phrases, operator)
}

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
