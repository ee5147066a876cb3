// Package secretscan finds credentials in text by their form alone, and never hands
// one's value back.
//
// One pass looks for the literal marks with which credentials start. Only where
// one stands does a pattern run, and what that matches must also look random,
// so that prose and placeholders pass. The pass is repeated on the text as a
// reader would see it, without escapes, colours and hidden characters.
package secretscan

import (
	"bytes"
	"crypto/sha256"
	"iter"
	"regexp"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// maxSpan is the most text that one pattern reads.
const maxSpan = 16 << 10

// DemandToken is the Kind of the token that a sandbox holds.
const DemandToken = "a gitshelf demand token"

// Finding is one credential in a text.
type Finding struct {
	// Kind is a noun with its article, such as "a GitHub token".
	Kind string
	// Line counts from 1.
	Line int
	// Digest is the same wherever this credential appears.
	Digest [sha256.Size]byte
}

// Check refuses, with gitshelf.ErrRefused, free text that holds a credential.
// What names the text, such as "the note".
func Check(what, text string) error {
	for found := range Find([]byte(text)) {
		return refusal.New(gitshelf.ErrRefused, "line %d of %s holds %s", found.Line, what, found.Kind).
			Fix("take the credential out of %s, and say where it is kept instead", what)
	}
	return nil
}

// Holds reports whether text has a credential.
func Holds(text []byte) bool {
	for range Find(text) {
		return true
	}
	return false
}

// Find yields the credentials in text. One that is written plainly comes before
// one that shows only once the text is decoded.
func Find(text []byte) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		earlier := map[sighting]bool{}
		for reading := range readings(text) {
			var seen []sighting
			for s := range secretsIn(reading) {
				found := Finding{Kind: s.kind, Line: s.line, Digest: sha256.Sum256(s.value)}
				whole, start := sighting{digest: found.Digest}, s.start()
				if earlier[whole] || earlier[start] {
					continue
				}
				if !yield(found) {
					return
				}
				seen = append(seen, whole, start)
			}
			for _, s := range seen {
				earlier[s] = true
			}
		}
	}
}

// sighting lets one reading pass over a credential that an earlier one found.
type sighting struct {
	line   int
	digest [sha256.Size]byte
}

// start identifies a secret even where dropping markup has joined the next word to it.
func (s secret) start() sighting {
	const distinctive = 20
	return sighting{line: s.line, digest: sha256.Sum256(s.value[:min(len(s.value), distinctive)])}
}

// secret is a credential's value and its place in one reading.
type secret struct {
	kind     string
	at, line int
	value    []byte
}

func secretsIn(text []byte) iter.Seq[secret] {
	return func(yield func(secret) bool) {
		for _, secrets := range []iter.Seq[secret]{markedSecrets(text), urlPasswords(text)} {
			line, counted := 1, 0
			for s := range secrets {
				line, counted = line+bytes.Count(text[counted:s.at], []byte("\n")), s.at
				s.line = line
				if !yield(s) {
					return
				}
			}
		}
	}
}

// markedSecrets yields the credentials that have the form of one of kinds, in order.
func markedSecrets(text []byte) iter.Seq[secret] {
	return func(yield func(secret) bool) {
		for at := nextMark(text, 0); at < len(text); {
			k, value, end := matchAt(text, at)
			if value != nil && !yield(secret{kind: k.name, at: at, value: value}) {
				return
			}
			at = nextMark(text, end)
		}
	}
}

type mark struct {
	text []byte
	kind *kind
}

// marksAt holds each mark under the hash of its first three bytes.
var marksAt, hasMark = indexMarks()

func hash(a, b, c byte) uint16 { return uint16(a)<<9 ^ uint16(b)<<5 ^ uint16(c) }

func indexMarks() (map[uint16][]mark, *[1 << 16]bool) {
	index, has := map[uint16][]mark{}, new([1 << 16]bool)
	for i := range kinds {
		for _, text := range kinds[i].marks {
			h := hash(text[0], text[1], text[2])
			index[h], has[h] = append(index[h], mark{[]byte(text), &kinds[i]}), true
		}
	}
	return index, has
}

// nextMark returns the first place from at on where a mark may start.
func nextMark(text []byte, at int) int {
	for has := hasMark; at+2 < len(text); at++ {
		if has[hash(text[at], text[at+1], text[at+2])] {
			return at
		}
	}
	return len(text)
}

// matchAt returns the credential whose mark is at that place, or a nil value,
// and where to look on.
func matchAt(text []byte, at int) (_ *kind, value []byte, end int) {
	end = at + 1
	for _, m := range marksAt[hash(text[at], text[at+1], text[at+2])] {
		k, start := m.kind, at-m.kind.lead
		if start < 0 || !bytes.HasPrefix(text[at:], m.text) || !k.inWord && !startsWord(text[:start]) {
			continue
		}
		groups := k.pattern().FindSubmatch(text[start:min(start+maxSpan, len(text))])
		if groups == nil {
			continue
		}
		end = start + len(groups[0])
		if k.judge != nil {
			value = k.judge(match{before: text[:start], groups: groups})
		} else if looksRandom(groups[1]) {
			value = groups[1]
		}
		return k, value, end
	}
	return nil, nil, end
}

// endsInEscape matches the escapes that end in a letter or a digit. A colour code
// is known by its bracket, since its ESC is spelt in many ways, or lost in a paste.
var endsInEscape = regexp.MustCompile(`(?:` +
	`(?:\[|%5[Bb])(?:[0-9;:?]|%3[Bb])*[A-Za-z]|\(B|` +
	`\\(?:\w|[0-7]{2,3}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4})|` +
	`%(?:25)*[[:xdigit:]]{2})$`)

// startsWord reports whether what follows before is not the middle of a word.
// An escape such as \n, %3D or a colour code ends one too.
func startsWord(before []byte) bool {
	const longestEscape = 48
	n := len(before)
	if n == 0 || !isAlphanumeric(before[n-1]) {
		return true
	}
	tail := before[max(n-longestEscape, 0):]
	return bytes.ContainsAny(tail, `[(\%`) && endsInEscape.Match(tail)
}

func isAlphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }
