package leak

import (
	"bytes"
	"iter"
	"net/url"
	"regexp"
	"strings"
)

const (
	longestAuthority = 512
	shortestPassword = 6
	// outsideAuthority are the characters that a URL's user, password and host cannot hold.
	outsideAuthority = " \t\r\n\x00/?#\\\"`<>[]{}|"
)

// urlPasswords yields the passwords of URLs such as scheme://user:password@host,
// in order. It starts from each @, since those are far rarer than URLs.
func urlPasswords(text []byte) iter.Seq[secret] {
	return func(yield func(secret) bool) {
		for at := 0; ; {
			next := bytes.IndexByte(text[at:], '@')
			if next < 0 {
				return
			}
			var password []byte
			at += next
			if password, next = passwordAt(text, at); password != nil {
				if !yield(secret{kind: "a password in a URL", at: at, value: password}) {
					return
				}
			}
			at = next
		}
	}
}

// passwordAt returns the password of the URL that has an @ at that place, or
// nil, and where to look on.
func passwordAt(text []byte, at int) (_ []byte, end int) {
	end = min(at+longestAuthority, len(text))
	if length := bytes.IndexAny(text[at:end], outsideAuthority); length >= 0 {
		end = at + length
	}
	earliest := max(at-longestAuthority, 0)
	start := earliest + bytes.LastIndexAny(text[earliest:at], outsideAuthority) + 1
	if !bytes.HasSuffix(text[:start], []byte("://")) {
		return nil, end
	}
	// The host follows the last @, as a password may hold one that nobody escaped.
	authority := string(text[start:end])
	last := strings.LastIndexByte(authority, '@')
	user, password, _ := strings.Cut(authority[:last], ":")
	if decoded, err := url.PathUnescape(password); err == nil {
		password = decoded
	}
	if !isRealPassword(user, password, authority[last+1:]) {
		return nil, end
	}
	// A token in the password's place is reported under its own kind.
	for range markedSecrets([]byte(password)) {
		return nil, end
	}
	return []byte(password), end
}

var (
	// standIn matches a variable, a formatting verb, a mask or an omission.
	standIn = regexp.MustCompile(`^\$[\w:]+$|^%\w+%$|^[%(:]|^&\w+;|\$[({]|%[sv]\b|\{\{|^<.*>$|^\{.*\}$|^\[.*\]$|` +
		`\*\*|\.\.\.|…|•|^[A-Z]+(?:[_-][A-Z]+)*$`)
	// notPassword matches a port with parameters after it, as JDBC writes them.
	notPassword = regexp.MustCompile(`^\d{1,5}[;,&)']`)
	// notHost matches the digest of an image, as in docker://name:tag@sha256:….
	notHost = regexp.MustCompile(`^sha\d+:`)
	// exampleWord matches what people write in a password's place, or as the password of a demo.
	exampleWord = regexp.MustCompile(`(?i)p[a@4][s$5]{2}|pwd|s[e3]cr[e3]t|token|key|cred|auth|user|admin|guest|root|` +
		`test|demo|dummy|fake|sample|example|your|change|hidden|masked|redact|placeholder|xxx|foo|bar|abc|123|hunter2`)
	// filler matches what stands around such a word, as in my-password-here or Passw0rd1!.
	filler = regexp.MustCompile(`(?i)w[o0]rd|phrase|entials?|name|super|strong|secure|some|here|access|personal|[^\pL]`)
	// exampleHost matches a host that is nobody's: this machine, a reserved name, or a name without a dot.
	exampleHost = regexp.MustCompile(`(?i)^(?:[\w-]*|127\.[\d.]+|0\.0\.0\.0|` +
		`(?:[\w-]+\.)*(?:my|some|your)?-?(?:example|host|hostname|localhost|domain)(?:\.[\w-]+)*|` +
		`[\w.-]+\.(?:test|invalid))\.?(?:[^\w.-]|$)`)
)

// isRealPassword takes a generated password for real wherever it stands. One that
// a person may have chosen counts only if neither it nor its host is an example.
func isRealPassword(user, password, host string) bool {
	switch {
	case len(password) < shortestPassword || strings.EqualFold(password, user):
		return false
	case standIn.MatchString(password) || notPassword.MatchString(password) || notHost.MatchString(host):
		return false
	case isScrambled([]byte(password)):
		return looksRandom([]byte(password))
	}
	return !isExamplePassword(password) && !exampleHost.MatchString(host)
}

// isExamplePassword is not misled by a chosen password that happens to hold a word, as Monkey-Barrel7 does.
func isExamplePassword(password string) bool {
	const mostOtherLetters = 4
	others := filler.ReplaceAllString(exampleWord.ReplaceAllString(password, ""), "")
	return exampleWord.MatchString(password) && len(others) <= mostOtherLetters
}
