package secretscan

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
	// shortestToken is longer than the generated user names that services hand out.
	shortestToken = 32
	// outsideURL are the characters that end a URL in a text, and afterHost those that end its host.
	outsideURL = " \t\r\n\x00\\\"`<>[]{}|"
	afterHost  = "/?#"
)

// urlPasswords yields the passwords of URLs such as scheme://user:password@host, and
// tokens in the user's place, in order. It starts from each @, since those are far rarer than URLs.
func urlPasswords(text []byte) iter.Seq[secret] {
	return func(yield func(secret) bool) {
		for at := 0; ; {
			next := bytes.IndexByte(text[at:], '@')
			if next < 0 {
				return
			}
			at += next
			link, end := loginAt(text, at)
			kind, value := link.credential()
			if value != "" && !isMarked(value) && !yield(secret{kind: kind, at: at, value: []byte(value)}) {
				return
			}
			at = end
		}
	}
}

// isMarked reports whether value is a token that is reported under its own kind.
func isMarked(value string) bool {
	for range markedSecrets([]byte(value)) {
		return true
	}
	return false
}

// login is a URL with a user or a password.
type login struct {
	user, password, host string
	// isWeb says that the scheme is http or https.
	isWeb bool
	// rest is the start of the text after the host.
	rest []byte
}

// loginAt reads the URL that has an @ at that place, and says where to look on.
// The login is empty if there is no such URL.
func loginAt(text []byte, at int) (_ login, end int) {
	end = min(at+longestAuthority, len(text))
	if length := bytes.IndexAny(text[at:end], outsideURL+afterHost); length >= 0 {
		end = at + length
	}
	word := text[max(at-longestAuthority, 0):at]
	word = word[bytes.LastIndexAny(word, outsideURL)+1:]
	slashes := bytes.LastIndex(word, []byte("://"))
	if slashes < 0 {
		return login{}, end
	}
	// The host follows the last @, as a password may hold one that nobody escaped.
	authority := string(word[slashes+len("://"):]) + string(text[at:end])
	last := strings.LastIndexByte(authority, '@')
	user, password, _ := strings.Cut(authority[:last], ":")
	if strings.ContainsAny(user, afterHost) || strings.ContainsAny(password, afterHost) && !isUnescapedPassword(password) {
		return login{}, end
	}
	if decoded, err := url.PathUnescape(password); err == nil {
		password = decoded
	}
	return login{
		user: user, password: password, host: authority[last+1:],
		isWeb: bytes.HasSuffix(bytes.TrimSuffix(word[:slashes], []byte("s")), []byte("http")),
		rest:  text[end:min(end+longestAuthority, len(text))],
	}, end
}

// isUnescapedPassword tells a generated password with a / in it, as base64 has,
// from a port or a host that is followed by a path with an @.
func isUnescapedPassword(password string) bool {
	return isScrambled([]byte(password)) && !strings.Contains(password, "@") && !portAndPath.MatchString(password)
}

// credential returns an empty value if the login holds none.
func (l login) credential() (kind, value string) {
	// GitHub documents this word as the password that goes with a token.
	if l.password == "" || l.password == "x-oauth-basic" {
		if l.hasTokenAsUser() {
			return "a token in a URL", l.user
		}
	} else if isRealPassword(l.user, l.password, l.host) {
		return "a password in a URL", l.password
	}
	return "", ""
}

func (l login) hasTokenAsUser() bool {
	user := []byte(l.user)
	if !l.isWeb || len(user) < shortestToken || !tokenShape.Match(user) || !isScrambled(user) || !looksRandom(user) {
		return false
	}
	// Hex is more often a public id, such as a commit's or the key of a Sentry DSN. Forges issue hex tokens, though.
	return !hexID.Match(user) || repositoryPath.Match(l.rest)
}

var (
	portAndPath    = regexp.MustCompile(`^\d{1,5}[/?#]`)
	tokenShape     = regexp.MustCompile(`^[\w-]+$`)
	hexID          = regexp.MustCompile(`^[[:xdigit:]-]+$`)
	repositoryPath = regexp.MustCompile(`^/[\w./~-]+\.git\b`)

	// standIn matches a variable, a formatting verb, a mask or an omission.
	standIn = regexp.MustCompile(`^\$[\w:]+$|^%\w+%$|^[%(:]|^&\w+;|\$[({]|%[sv]\b|\{\{|^<.*>$|^\{.*\}$|^\[.*\]$|` +
		`\*\*|\.\.\.|…|•|^[A-Z]+(?:[_-][A-Z]+)+$`)
	// notPassword matches a port with parameters after it, as JDBC writes them.
	notPassword = regexp.MustCompile(`^\d{1,5}[;,&)']`)
	// notHost matches the digest of an image, as in docker://name:tag@sha256:….
	notHost = regexp.MustCompile(`^sha\d+:`)
	// exampleWord matches what people write in a password's place, or as the password of a demo.
	exampleWord = regexp.MustCompile(`(?i)p[a@4][s$5]{2}|pwd|s[e3]cr[e3]t|token|key|cred|auth|user|admin|guest|root|` +
		`test|demo|dummy|fake|sample|example|your|change|hidden|masked|redact|placeholder|xxx|foo|bar|abc|123|hunter2`)
	// filler matches what stands around such a word, as in my-password-here or Passw0rd1!.
	filler = regexp.MustCompile(`(?i)w[o0]rd|phrase|entials?|name|super|strong|secure|some|here|access|personal|[^\pL]`)
	// description matches words that say what belongs there, as in proxy_password or your-own-value.
	description = regexp.MustCompile(`(?i)^(?:your|my)(?:[_-][a-z]+)+$|` +
		`^(?:[a-z]+[_-])+(?:pass(?:word|wd|phrase|code)?|pwd?|token|pat|secret|(?:api)?key|credentials?)(?:[_-]here)?$`)
	capitals = regexp.MustCompile(`^[A-Z]+$`)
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
	if description.MatchString(password) || capitals.MatchString(password) && exampleWord.MatchString(password) {
		return true
	}
	const mostOtherLetters = 4
	others := filler.ReplaceAllString(exampleWord.ReplaceAllString(password, ""), "")
	return exampleWord.MatchString(password) && len(others) <= mostOtherLetters
}
