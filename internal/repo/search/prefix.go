package search

import (
	"context"
	"regexp"
)

const (
	// maxSpellings bounds the words that one beginning is replaced by.
	maxSpellings    = 32
	selectSpellings = `SELECT term FROM vocabulary WHERE term >= ?1 AND term <= ?1 || char(0x10ffff) LIMIT ?2`
)

var lastWord = regexp.MustCompile(`[\pL\pN]*$`)

// spellOut finds the words that each beginning stands for. FTS5 would compare
// stems, and so miss "deployment" for deploy*, and "migration" for migrati*.
func (x *Index) spellOut(ctx context.Context, q Query) (_ Query, err error) {
	q.meanings = map[term][]term{}
	for _, t := range q.terms {
		if t.prefix {
			if q.meanings[t], err = x.meaningsOf(ctx, t); err != nil {
				return q, err
			}
		}
	}
	return q, nil
}

func (x *Index) meaningsOf(ctx context.Context, t term) (meanings []term, _ error) {
	beginning := lastWord.FindString(t.words)
	if beginning == "" {
		return nil, nil
	}
	rows, err := x.db.QueryContext(ctx, selectSpellings, beginning, maxSpellings)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // Err reports what matters.
	for rows.Next() {
		var word string
		if err := rows.Scan(&word); err != nil {
			return nil, err
		}
		meanings = append(meanings, term{words: t.words + word[len(beginning):]})
	}
	// A beginning of that many words is short, and so begins nearly all their stems too.
	if len(meanings) == maxSpellings {
		meanings = append(meanings, t)
	}
	return meanings, rows.Err()
}
