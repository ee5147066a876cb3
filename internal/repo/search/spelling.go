package search

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// spelling is one way in which a document may have a term.
type spelling struct {
	// phrase is in FTS5's syntax.
	phrase string
	// weight is 1 for the term itself, and less for a guess at what else it may mean.
	weight float64
	// lastResort is tried only if no spelling before it is in any document.
	lastResort bool
}

const (
	guessWeight = 0.85
	// maxSpellings bounds the words that one beginning is replaced by.
	maxSpellings = 32
	// A word of leastNear letters also finds those with up to maxNear more, as
	// "postgres" does "postgresql". A shorter one does not: "java" is not "javadoc".
	leastNear, maxNear = 5, 3
	// leastBeginning is the shortest word that is taken for a beginning when no document has it.
	leastBeginning = 4
)

func phraseOf(words string) string { return `"` + strings.ReplaceAll(prepare(words), `"`, `""`) + `"` }

// aliases are how names with signs are written where signs cannot go, as in a file's name.
var aliases = map[string]string{"c++": "cpp", "c#": "csharp", "f#": "fsharp", "cpp": "c++", "csharp": "c#", "fsharp": "f#"}

// spellingsOf returns a term's spellings in this index, the best first.
func (x *Index) spellingsOf(ctx context.Context, t term) ([]spelling, error) {
	all := []spelling{{phrase: phraseOf(t.words), weight: 1}}
	switch t.form {
	case plainWord:
		if alias := aliases[t.words]; alias != "" {
			return append(all, spelling{phrase: phraseOf(alias), weight: 1}), nil
		}
		near, err := x.nearWords(ctx, t.words)
		return append(all, near...), err
	case beginning:
		return x.spellOut(ctx, t.words)
	case korean:
		return append(all, withoutEndings(t.words)...), nil
	case quoted, compound, piece:
	}
	return all, nil
}

// nearWords returns the words that begin with word, or that it begins with.
func (x *Index) nearWords(ctx context.Context, word string) (near []spelling, _ error) {
	letters := []rune(word)
	// An id is no abbreviation of another.
	if len(letters) < leastBeginning || strings.ContainsAny(word, "0123456789") {
		return nil, nil
	}
	longer, err := x.wordsFrom(ctx, word)
	slices.SortStableFunc(longer, func(a, b string) int { return len(a) - len(b) })
	var far []spelling
	for _, other := range longer {
		switch more := utf8.RuneCountInString(other) - len(letters); {
		case more == 0:
		case len(letters) >= leastNear && more <= maxNear:
			near = append(near, spelling{phrase: phraseOf(other), weight: guessWeight})
		default:
			far = append(far, spelling{phrase: phraseOf(other), weight: guessWeight, lastResort: true})
		}
	}
	for length := len(letters) - 1; length >= leastNear && length >= len(letters)-maxNear; length-- {
		near = append(near, spelling{phrase: phraseOf(string(letters[:length])), weight: guessWeight})
	}
	return append(near, far...), err
}

var lastWord = regexp.MustCompile(`[\pL\pN]*$`)

// spellOut finds the words that a beginning stands for. FTS5 would compare
// stems, and so miss "deployment" for deploy*, and "migration" for migrati*.
func (x *Index) spellOut(ctx context.Context, words string) (all []spelling, err error) {
	start := lastWord.FindString(words)
	var found []string
	if start != "" {
		found, err = x.wordsFrom(ctx, start)
	}
	for _, word := range found {
		all = append(all, spelling{phrase: phraseOf(words + word[len(start):]), weight: 1})
	}
	// A beginning of that many words is short, and so begins nearly all their stems too.
	if len(found) == 0 || len(found) == maxSpellings {
		all = []spelling{{phrase: phraseOf(words) + "*", weight: 1}}
	}
	return all, err
}

// wordsFrom returns the first words of the index that start so, as they were written.
func (x *Index) wordsFrom(ctx context.Context, start string) (words []string, _ error) {
	var word string
	err := x.each(ctx, []any{&word}, func() { words = append(words, restore.Replace(word)) },
		`SELECT term FROM vocabulary WHERE term >= ?1 AND term <= ?1 || char(0x10ffff) LIMIT ?2`, start, maxSpellings)
	return words, err
}

// particles are the commonest that Korean joins to a noun.
var particles = strings.Fields("은 는 이 가 을 를 의 에 와 과 도 로 만 으로 에서 에는 에게 부터 까지 보다 처럼 이나 에서는 으로는")

func isParticle(word string) bool { return slices.Contains(particles, word) }

// withoutEndings returns the beginnings of a Korean word, the longest first. What is left
// without a particle is the same word. Any other ending may have been part of it.
func withoutEndings(word string) (all []spelling) {
	syllables := []rune(word)
	var guesses []spelling
	for length := len(syllables) - 1; length > 0; length-- {
		stem := spelling{phrase: phraseOf(string(syllables[:length])), weight: 1}
		switch hasParticle := isParticle(string(syllables[length:])); {
		case hasParticle && length > 1:
			all = append(all, stem)
		case hasParticle:
			stem.weight = guessWeight
			all = append(all, stem)
		case length > 1:
			stem.weight, stem.lastResort = guessWeight, true
			guesses = append(guesses, stem)
		}
	}
	return append(all, guesses...)
}
