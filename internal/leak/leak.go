// Package leak finds credentials in text by their form alone, and never hands
// one's value back.
//
// One pass looks for the literal marks with which credentials start. Only where
// one stands does a pattern run, and what that matches must also look random,
// so that prose and placeholders pass.
package leak

import (
	"bytes"
	"crypto/sha256"
	"iter"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

// maxSpan is the most text that one pattern reads.
const maxSpan = 16 << 10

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

// Find yields the credentials in text, in order.
func Find(text []byte) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		for _, reading := range readings(text) {
			if !findIn(reading, yield) {
				return
			}
		}
	}
}

func findIn(text []byte, yield func(Finding) bool) bool {
	line, counted := 1, 0
	for at := nextMark(text, 0); at < len(text); {
		k, value, end := matchAt(text, at)
		if value != nil {
			line, counted = line+bytes.Count(text[counted:at], []byte("\n")), at
			if !yield(Finding{Kind: k.name, Line: line, Digest: sha256.Sum256(value)}) {
				return false
			}
		}
		at = nextMark(text, end)
	}
	return true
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
		groups := k.pattern.FindSubmatch(text[start:min(start+maxSpan, len(text))])
		if groups == nil {
			continue
		}
		if end = start + len(groups[0]); k.judge != nil {
			value = k.judge(match{before: text[:start], groups: groups})
		} else if looksRandom(groups[1]) {
			value = groups[1]
		}
		return k, value, end
	}
	return nil, nil, end
}

// startsWord reports whether what follows before is not the middle of a word.
// An escape such as \n or %3D ends one too.
func startsWord(before []byte) bool {
	n := len(before)
	return n == 0 || !isAlphanumeric(before[n-1]) || n >= 2 && before[n-2] == '\\' || n >= 3 && before[n-3] == '%'
}

func isAlphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }
