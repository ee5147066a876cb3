package secretscan

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"slices"
)

const (
	// A random value fails these tests less than once in ten thousand.
	fewestSymbols = 7
	longestRun    = 7

	// shortestKey is the base64 of an Ed25519 key in PKCS #8.
	shortestKey = 64
	// shortestFragment is where a key that was cut off starts to give its secret away.
	shortestFragment = 256
	fewestKeySymbols = 24
)

var placeholderWords = bytes.Fields([]byte("example placeholder redacted changeme xxxxx your_ your- yourkey yourtoken"))

// looksRandom is false for what people type in a credential's place.
func looksRandom(value []byte) bool {
	lower := bytes.ToLower(value)
	return countSymbols(value) >= fewestSymbols && !hasRun(value, 0) && !hasRun(lower, 1) &&
		!slices.ContainsFunc(placeholderWords, func(word []byte) bool { return bytes.Contains(lower, word) })
}

func countSymbols(value []byte) (count int) {
	var seen [256]bool
	for _, c := range value {
		if !seen[c] {
			seen[c] = true
			count++
		}
	}
	return count
}

// hasRun finds the likes of 00000000 with a step of 0, and 12345678 with 1.
func hasRun(value []byte, step byte) bool {
	for i, run := 1, 1; i < len(value); i++ {
		run++
		if value[i] != value[i-1]+step {
			run = 1
		}
		if run > longestRun {
			return true
		}
	}
	return false
}

// mixedCase is for alphabets with both cases, in which words could also be spelt.
func mixedCase(m match) []byte {
	value := m.groups[1]
	if bytes.Equal(value, bytes.ToLower(value)) || bytes.Equal(value, bytes.ToUpper(value)) || !looksRandom(value) {
		return nil
	}
	return value
}

// scrambledValue is for a mark that code could also have before a long name.
func scrambledValue(m match) []byte {
	if !isScrambled(m.groups[1]) {
		return nil
	}
	return mixedCase(m)
}

// isScrambled reports whether value changes between small letters, capitals and
// digits more often than words and numbers that someone put together.
func isScrambled(value []byte) bool {
	const shortest = 12
	changes := 0
	for i := 1; i < len(value); i++ {
		before, after := classOf(value[i-1]), classOf(value[i])
		if before != after && before != sign && after != sign && (before != capital || after != small) {
			changes++
		}
	}
	return len(value) >= shortest && changes*5 > len(value)
}

type class int

const (
	sign class = iota
	small
	capital
	digit
)

func classOf(c byte) class {
	switch {
	case 'a' <= c && c <= 'z':
		return small
	case 'A' <= c && c <= 'Z':
		return capital
	case '0' <= c && c <= '9':
		return digit
	}
	return sign
}

// unsignedKeyID passes the key id in a signed URL or header, which is meant to be seen.
func unsignedKeyID(m match) []byte {
	if bytes.HasSuffix(m.before, []byte("Credential=")) || bytes.HasSuffix(m.before, []byte("AWSAccessKeyId=")) || !looksRandom(m.groups[1]) {
		return nil
	}
	return m.groups[1]
}

func demandToken(m match) []byte {
	claims, _ := base64.RawURLEncoding.AppendDecode(nil, m.groups[1]) // what does not decode has no audience
	has := func(claim string) bool { return bytes.Contains(claims, []byte(claim)) }
	isOurs := has(`"gitshelf:demand"`) || has(`"kubernetes.io"`) && has(`"gitshelf"`)
	if !isOurs || !looksRandom(m.groups[2]) {
		return nil
	}
	return m.groups[2]
}

var notOfKey = regexp.MustCompile(`\\+[nrt]|[^A-Za-z0-9]`)

// wholeKey passes the examples that show a key's first line or two.
func wholeKey(m match) []byte {
	body, ended := notOfKey.ReplaceAll(m.groups[1], nil), m.groups[2] != nil
	// DER that starts so is longer than 256 bytes.
	claimsMore := bytes.HasPrefix(body, []byte("MII"))
	complete := ended && !claimsMore && len(m.groups[1]) > shortestKey
	if countSymbols(body) < fewestKeySymbols || !complete && len(body) < shortestFragment {
		return nil
	}
	return body
}
