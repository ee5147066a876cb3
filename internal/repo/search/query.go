package search

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

const (
	maxTerms = 64
	// maxTermBytes bounds the work of one phrase.
	maxTermBytes = 200
)

// Query is what a person asked for, with none of it left as FTS5's syntax.
type Query struct {
	terms []term
	// pairs are neighbouring words, which count for more where they are neighbours too.
	pairs []term
}

// term is a word or phrase in lower case.
type term struct {
	words string
	form  form
}

// form says which other spellings a term stands for.
type form uint8

const (
	// plainWord also stands for words that are nearly the same.
	plainWord form = iota
	// quoted must be in a hit as it is.
	quoted
	// beginning ended in a star.
	beginning
	// compound has signs inside, as a file's name or a ticket's id has.
	compound
	// piece is a few characters of a script without spaces.
	piece
	// korean may end in a particle.
	korean
)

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

// smallWords say nothing of what a question is about.
var smallWords = strings.Fields(`a about all also am an and any anyone anything are aren't as at be been being but by
	can can't could did didn't do does doesn't doing don't done for from had has have how i i'd i'm i've if in into is isn't it its
	me my no not of on onto or our please shall should so some such than that the their them then there these they
	this those to too us very was we were what when where whether which who whom whose why will with won't would you your`)

func (t term) isSmall() bool { return t.form == plainWord && slices.Contains(smallWords, t.words) }

var termPattern = regexp.MustCompile(`["“][^"“”]*["”]\*?|[^\s\x{3000}]+`)

// termsOf drops the small words, unless there are no others.
func termsOf(text string) (q Query) {
	var all []term
	for _, found := range termPattern.FindAllString(norm.NFC.String(strings.ToLower(text)), -1) {
		all = append(all, split(found)...)
	}
	keepSmall := !slices.ContainsFunc(all, func(t term) bool { return !t.isSmall() })
	var last term
	for _, t := range all {
		if t.isSmall() && !keepSmall {
			last = term{}
			continue
		}
		if len(q.terms) == maxTerms {
			break
		}
		q.terms = addNew(q.terms, t)
		if t.form == plainWord && last.form == plainWord && last.words != "" && len(q.pairs) < maxTerms {
			q.pairs = addNew(q.pairs, term{last.words + " " + t.words, quoted})
		}
		last = t
	}
	return q
}

func addNew(terms []term, t term) []term {
	if slices.Contains(terms, t) {
		return terms
	}
	return append(terms, t)
}

// split returns the terms of a phrase in quotes, or of a stretch without spaces.
func split(found string) []term {
	if !strings.ContainsFunc(found, isWordly) {
		return nil
	}
	words := strings.Trim(found, `"“”*,.;:!?()`)
	inQuotes := strings.IndexAny(found, `"“`) == 0 && strings.ContainsAny(found[1:], `"”`)
	switch {
	case strings.HasSuffix(found, "*") && !strings.HasPrefix(found, "*"):
		return []term{bounded(words, beginning)}
	case inQuotes:
		return []term{bounded(words, quoted)}
	}
	var terms []term
	for i, run := range scriptRun.FindAllString(words, -1) {
		switch first := []rune(run)[0]; {
		case isUnspaced(first):
			terms = append(terms, pieces(run)...)
		case isHangul(first) && i > 0 && isParticle(run):
		case isHangul(first):
			terms = append(terms, bounded(run, korean))
		default:
			terms = append(terms, wordsOf(run)...)
		}
	}
	return terms
}

const unspacedClass = `\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー`

var (
	scriptRun  = regexp.MustCompile(`[` + unspacedClass + `]+|\p{Hangul}+|[^\p{Hangul}` + unspacedClass + `]+`)
	hyphenated = regexp.MustCompile(`^\pL{2,}(?:[-/]\pL{2,})+$`)
	oneWord    = regexp.MustCompile(`^[\pL\pN\pM']+(?:\+\+|#)?$`)
)

func wordsOf(run string) []term {
	run = strings.TrimLeftFunc(strings.ReplaceAll(run, "’", "'"), func(r rune) bool { return !isWordly(r) })
	run = strings.TrimRightFunc(run, func(r rune) bool { return !isWordly(r) && !unicode.IsMark(r) && r != '+' && r != '#' })
	switch run = strings.TrimSuffix(run, "'s"); {
	case run == "":
		return nil
	case oneWord.MatchString(run):
		return []term{bounded(run, plainWord)}
	case hyphenated.MatchString(run):
		// Others write the same words with a space, or one of them alone.
		var terms []term
		for word := range strings.FieldsFuncSeq(run, func(r rune) bool { return r == '-' || r == '/' }) {
			terms = append(terms, bounded(word, plainWord))
		}
		return terms
	}
	return []term{bounded(run, compound)}
}

// pieces returns the overlapping pairs of a run's characters, since nothing marks its words.
func pieces(run string) (terms []term) {
	letters := slices.DeleteFunc([]rune(run), func(r rune) bool { return !isWordly(r) })
	size := 2
	if len(letters) > 0 && unicode.Is(unicode.Thai, letters[0]) {
		size = 3 // Its letters are sounds, of which two say little.
	}
	for at := range max(len(letters)-size+1, min(len(letters), 1)) {
		terms = append(terms, term{string(letters[at:min(at+size, len(letters))]), piece})
	}
	return terms
}

func bounded(words string, f form) term {
	if len(words) > maxTermBytes {
		return term{strings.ToValidUTF8(words[:maxTermBytes], ""), beginning}
	}
	return term{words, f}
}

// parts returns the words of a compound that could tell of its subject.
func (t term) parts() []string {
	const most = 8
	parts := strings.FieldsFunc(strings.TrimSuffix(t.words, ".md"), func(r rune) bool { return !isWordly(r) })
	parts = slices.DeleteFunc(parts, func(word string) bool { return slices.Contains(smallWords, word) })
	return parts[:min(len(parts), most)]
}
