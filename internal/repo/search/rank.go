package search

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"path"
	"slices"
	"strings"
)

// A document's score is the sum of BM25 over the query's terms, plus that of its
// best passage. FTS5 is asked for one phrase at a time, and only its measure of
// how often a row has the phrase is used. Its measure of rarity is zero for a
// word in half of the rows, which on a small shelf is most words.

const (
	// The weights of the best passage, and of neighbouring words, beside the whole document's words.
	passageWeight = 0.5
	pairWeight    = 0.2
	// headBonus is for a word in the path or title. Their weights alone count for
	// little in a long document that has the word often.
	headBonus = 0.5
	// staleWeight is what is left of the score of a lesson whose code has changed.
	staleWeight = 0.4
	// reranked is how many of the best documents have their passages scored.
	reranked = 100
)

// match is a document with some of a query.
type match struct {
	id          int64
	path, title string
	score       float64
	// terms and quotes count those of the query that it has.
	terms, quotes int
	// named says that the query is the file's name or path.
	named bool
	stale bool
	// passage is the row of its best passage. It is 0 if none matches, or unless hasPassage.
	passage    int64
	hasPassage bool
}

// ranking is one query's work on one index.
type ranking struct {
	*Index
	ctx     context.Context
	wanted  func(path string) bool
	matches map[int64]*match
	found   []foundTerm
}

// foundTerm has those of a term's spellings that are in some document.
type foundTerm struct {
	spellings []spelling
	rarity    float64
}

// rank returns the wanted documents that have any term, best first.
func (x *Index) rank(ctx context.Context, q Query, wanted func(path string) bool) (*ranking, []*match, error) {
	r := &ranking{Index: x, ctx: ctx, wanted: wanted, matches: map[int64]*match{}}
	for _, t := range q.terms {
		if err := r.addTerm(t); err != nil {
			return nil, nil, err
		}
	}
	for _, pair := range q.pairs {
		if _, err := r.add([]spelling{{phrase: phraseOf(pair.words), weight: pairWeight}}); err != nil {
			return nil, nil, err
		}
	}
	best, err := r.describe(q)
	if err != nil {
		return nil, nil, err
	}
	sortMatches(best)
	head := best[:min(len(best), reranked)]
	scores, err := r.choosePassages(head)
	for _, m := range head {
		m.score += passageWeight * scores[m.id]
	}
	sortMatches(head)
	return r, best, err
}

// sortMatches lets paths break ties, so that every replica pages alike.
func sortMatches(matches []*match) {
	slices.SortFunc(matches, func(a, b *match) int {
		return cmp.Or(cmp.Compare(b.standing(), a.standing()), strings.Compare(a.path, b.path))
	})
}

// standing puts a file that was asked for by name before all that mention it.
func (m *match) standing() float64 {
	switch {
	case m.named:
		return math.Inf(1)
	case m.stale:
		return staleWeight * m.score
	}
	return m.score
}

func (r *ranking) addTerm(t term) error {
	spellings, err := r.spellingsOf(r.ctx, t)
	if err != nil {
		return err
	}
	having, err := r.add(spellings)
	for _, m := range having {
		m.terms++
		if t.form == quoted {
			m.quotes++
		}
	}
	if err != nil || len(having) > 0 || t.form != compound {
		return err
	}
	// No document has the whole, so its words are the best that is left.
	for _, part := range t.parts() {
		if _, err := r.add([]spelling{{phrase: phraseOf(part), weight: guessWeight}}); err != nil {
			return err
		}
	}
	return nil
}

// add scores each document by the best of one term's spellings, and returns those that have any.
// The spellings share one rarity, so that a rare one does not outrank a document about the common one.
func (r *ranking) add(spellings []spelling) (having []*match, _ error) {
	counts, isSure := map[int64]float64{}, false
	var found []spelling
	for _, s := range spellings {
		if s.lastResort && isSure {
			continue
		}
		// Most guesses have the term's own stem, and to learn that is cheaper than to score them.
		if s.weight < 1 && len(found) > 0 {
			if adds, err := r.hasAny(s.phrase + " NOT " + found[0].phrase); err != nil {
				return nil, err
			} else if !adds {
				continue
			}
		}
		ofSpelling, err := r.countInDocuments(s.phrase)
		if err != nil {
			return nil, err
		}
		for id, count := range ofSpelling {
			counts[id] = max(counts[id], s.weight*count)
		}
		if len(ofSpelling) > 0 {
			found, isSure = append(found, s), isSure || !s.lastResort
		}
	}
	worth := rarity(len(counts), r.documents)
	r.found = append(r.found, foundTerm{found, worth})
	for id, count := range counts {
		if r.matches[id] == nil {
			r.matches[id] = &match{id: id}
		}
		r.matches[id].score += worth * count
		having = append(having, r.matches[id])
	}
	return having, nil
}

func (r *ranking) hasAny(expression string) (found bool, _ error) {
	err := r.tx.QueryRowContext(r.ctx, `SELECT EXISTS (SELECT 1 FROM words WHERE words MATCH ?)`, expression).Scan(&found)
	return found, err
}

// rarity is BM25's inverse document frequency, in the form that is always positive.
func rarity(having int, rows float64) float64 {
	return math.Log(1 + (rows-float64(having)+0.5)/(float64(having)+0.5))
}

// rarityInFTS5 is the factor that FTS5's bm25 has for one phrase, with its sign.
func rarityInFTS5(having int, rows float64) float64 {
	const floor = 1e-6
	if idf := math.Log((rows - float64(having) + 0.5) / (float64(having) + 0.5)); idf > 0 {
		return -idf
	}
	return -floor
}

// countInDocuments returns BM25's measure of how often each document has a phrase.
// A word counts 4 times in the path, and 8 times in the title.
func (r *ranking) countInDocuments(phrase string) (map[int64]float64, error) {
	var id int64
	var score float64
	var inHead bool
	counts := map[int64]float64{}
	var heads []int64
	err := r.each(r.ctx, []any{&id, &score, &inHead}, func() {
		counts[id] = score
		if inHead {
			heads = append(heads, id)
		}
	}, `SELECT rowid, bm25(words, 4, 8, 1), bm25(words, 1, 1, 0) < 0 FROM words WHERE words MATCH ?`, phrase)
	factor := rarityInFTS5(len(counts), r.documents)
	for id := range counts {
		counts[id] /= factor
	}
	for _, id := range heads {
		counts[id] += headBonus
	}
	return counts, err
}

// describe gives the matches their paths and titles, and returns those that are wanted.
func (r *ranking) describe(q Query) (kept []*match, _ error) {
	ids := make([]int64, 0, len(r.matches))
	for id := range r.matches {
		ids = append(ids, id)
	}
	var row match
	err := r.each(r.ctx, []any{&row.id, &row.path, &row.title}, func() {
		if r.wanted(row.path) && !r.Lessons.IsRetired(row.path) {
			m := r.matches[row.id]
			m.path, m.title, m.named, m.stale = row.path, row.title, q.names(row.path), r.Lessons.IsStale(row.path)
			kept = append(kept, m)
		}
	}, `SELECT id, path, title FROM documents WHERE id IN (SELECT value FROM json_each(?))`, list(ids))
	return kept, err
}

// names reports whether the whole query is a file's name or the end of its path.
func (q Query) names(file string) bool {
	if len(q.terms) != 1 || path.Ext(file) == "" {
		return false
	}
	return strings.HasSuffix("/"+strings.ToLower(file), "/"+q.terms[0].words)
}

func list(ids []int64) string {
	encoded, _ := json.Marshal(ids) // numbers cannot fail
	return string(encoded)
}

// completePassages chooses the passages of those matches that were too far down to be reranked.
func (r *ranking) completePassages(matches []*match) (err error) {
	if lacking := slices.DeleteFunc(slices.Clone(matches), func(m *match) bool { return m.hasPassage }); len(lacking) > 0 {
		_, err = r.choosePassages(lacking)
	}
	return err
}

// choosePassages sets each match's best passage, and returns the scores of those by document.
func (r *ranking) choosePassages(matches []*match) (map[int64]float64, error) {
	ids := make([]int64, len(matches))
	for i, m := range matches {
		ids[i], m.hasPassage = m.id, true
	}
	scores := map[int64]float64{}
	for _, t := range r.found {
		ofTerm := map[int64]float64{}
		for _, s := range t.spellings {
			var having int
			if err := r.tx.QueryRowContext(r.ctx, `SELECT count(*) FROM passages WHERE passages MATCH ?`, s.phrase).Scan(&having); err != nil {
				return nil, err
			}
			var row int64
			var score float64
			factor := s.weight * t.rarity / rarityInFTS5(having, r.passages)
			err := r.each(r.ctx, []any{&row, &score}, func() { ofTerm[row] = max(ofTerm[row], score*factor) },
				`SELECT rowid, bm25(passages) FROM passages WHERE passages MATCH ? AND rowid / ? IN (SELECT value FROM json_each(?))`,
				s.phrase, maxPassages, list(ids))
			if err != nil {
				return nil, err
			}
		}
		for row, score := range ofTerm {
			scores[row] += score
		}
	}
	best := map[int64]float64{}
	for row, score := range scores {
		m := r.matches[row/maxPassages]
		if score > best[m.id] || score == best[m.id] && row < m.passage {
			best[m.id], m.passage = score, row
		}
	}
	return best, nil
}
