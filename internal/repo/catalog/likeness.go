package catalog

import (
	"cmp"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	// nearCopy is the part of two lessons' words that they must share (Jaccard's measure).
	nearCopy = 0.6
	// leastWords keeps apart lessons that are too short to tell.
	leastWords = 4
	// maxWords bounds a long lesson. The words with the lowest hashes are a fair sample of it.
	maxWords = 256
	// leastCloseness is the cosine under which two lessons have only common words in common.
	leastCloseness = 0.25
	// sameCodeBonus is for citing one file.
	sameCodeBonus = 0.2
)

// wordSet is the hashes of a text's words, sorted.
type wordSet struct {
	hashes []uint32
	// signature has a bit for each hash. Two sets differ in at least as many words as their
	// signatures do in bits, which rules out nearly every pair without a look at its words.
	signature [8]uint64
}

// fillers say nothing of a lesson's subject.
var fillers = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`a an and are as at be been but by can do does for from has have if in into is it its
		of on or s so t than that the their then there these they this to was we were when which will with you your`) {
		set[word] = true
	}
	return set
}()

func wordsOf(text string) (set wordSet) {
	words := strings.FieldsFuncSeq(strings.ToLower(norm.NFC.String(text)), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	})
	var hashes []uint32
	add := func(word string) { hashes = append(hashes, crc32.ChecksumIEEE([]byte(word))) }
	for word := range words {
		switch {
		case fillers[word]:
		case strings.ContainsFunc(word, isUnspaced):
			letters := []rune(word)
			for i := range max(len(letters)-1, 1) {
				add(string(letters[i:min(i+2, len(letters))]))
			}
		default:
			add(stem(word))
		}
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	set.hashes = slices.Clone(hashes[:min(len(hashes), maxWords)])
	for _, hash := range set.hashes {
		set.signature[hash/64%uint32(len(set.signature))] |= 1 << (hash % 64)
	}
	return set
}

// isUnspaced is for the scripts in which a pair of characters must stand for a word.
func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Hangul)
}

// stem drops the commonest English endings. It need only treat both lessons alike.
func stem(word string) string {
	const leastStem = 3
	for _, ending := range []string{"s", "ing", "ed", "e"} {
		if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) >= leastStem {
			word = rest
		}
	}
	return word
}

func (a *wordSet) shared(b *wordSet) (count int) {
	for i, j := 0, 0; i < len(a.hashes) && j < len(b.hashes); {
		switch x, y := a.hashes[i], b.hashes[j]; {
		case x < y:
			i++
		case x > y:
			j++
		default:
			count, i, j = count+1, i+1, j+1
		}
	}
	return count
}

// overlap returns Jaccard's measure, or 0 if that is under least.
func (a *wordSet) overlap(b *wordSet, least float64) float64 {
	differing, total := 0, len(a.hashes)+len(b.hashes)
	for i := range a.signature {
		differing += bits.OnesCount64(a.signature[i] ^ b.signature[i])
	}
	if total == 0 || float64(total-differing) < least*float64(total+differing) {
		return 0
	}
	shared := a.shared(b)
	if measure := float64(shared) / float64(total-shared); measure >= least {
		return measure
	}
	return 0
}

// likeness is 0 unless one lesson is a near copy of the other.
func (l *Lesson) likeness(other *Lesson) float64 {
	if min(len(l.words.hashes), len(other.words.hashes)) < leastWords {
		return l.words.overlap(&other.words, 1)
	}
	return l.words.overlap(&other.words, nearCopy)
}

// IsNearCopy reports whether two lessons have most of their words in common.
func (l *Lesson) IsNearCopy(other *Lesson) bool { return l.likeness(other) > 0 }

// original returns the lesson in force that l is the nearest copy of, or nil. It passes over those in except.
func (c *Catalog) original(l *Lesson, except map[*Lesson]bool) (nearest *Lesson) {
	best := 0.0
	for _, other := range c.lessons {
		if likeness := l.likeness(other); likeness > best && !except[other] && !c.isRetired(other) {
			nearest, best = other, likeness
		}
	}
	return nearest
}

// Closest returns up to most of the other lessons in force that are on the subject of l, the closest first.
func (c *Catalog) Closest(l *Lesson, most int) (closest []*Lesson) {
	scores := map[*Lesson]float64{}
	for _, other := range c.lessons {
		score := float64(l.words.shared(&other.words)) / math.Sqrt(float64(max(len(l.words.hashes)*len(other.words.hashes), 1)))
		if l.citesSameCode(other) {
			score += sameCodeBonus
		}
		if score >= leastCloseness && other.Path != l.Path && !c.isRetired(other) {
			scores[other], closest = score, append(closest, other)
		}
	}
	slices.SortStableFunc(closest, func(a, b *Lesson) int { return cmp.Compare(scores[b], scores[a]) })
	return closest[:min(len(closest), most)]
}

func (l *Lesson) citesSameCode(other *Lesson) bool {
	return slices.ContainsFunc(l.Sources, func(ours Source) bool {
		return slices.ContainsFunc(other.Sources, func(theirs Source) bool { return ours.Path == theirs.Path && ours.Repository == theirs.Repository })
	})
}
