package search

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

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
