package repourl

import (
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const maxLength = 2048

var (
	helperTransport = regexp.MustCompile(`^[A-Za-z0-9+.-]*::`)
	hostName        = regexp.MustCompile(`^[a-z0-9_][a-z0-9_-]*(\.[a-z0-9_-]+)*$`)
	hostAndPort     = regexp.MustCompile(`^(?:\[([^\]]*)\]|([^:\[\]]*))(?::([0-9]*))?$`)
	scpForm         = regexp.MustCompile(`^((?:[^/:]*@)?(?:\[[^\]/]*\]|[^/:]*)):(.*)$`)
	// git decodes an ssh URL before it splits it, so an escape here could move the host.
	sshUser = regexp.MustCompile(`^\w[\w.+@-]*$`)
	// tokenShape tells a forge's token from an account's name.
	tokenShape = regexp.MustCompile(`^((gh[pousr]_|github_pat_|gl[a-z]{2,5}-)[\w.-]{16,}|[A-Za-z0-9_=]{40,})$`)
)

// flaw says why a text is no URL, without quoting any of it.
type flaw string

// Parse reads a URL as git would, and refuses whatever git, ssh and a server
// might read differently. A local path must be absolute. No error repeats a
// password.
func Parse(raw string) (URL, error) {
	u, why := parse(strings.TrimSpace(raw))
	if why == "" && strings.Trim(strings.TrimSuffix(u.Path, ".git"), "/") == "" {
		why = "it has no path"
	}
	if why == "" && strings.Contains(u.Path, "*") {
		why = "it holds a *, and must name one repository"
	}
	if why != "" {
		return URL{}, refusal.Invalid("%.200q is no repository's URL: %s", Redact(raw), why).
			Fix("write it like https://github.com/acme/app.git or git@github.com:acme/app.git")
	}
	return u, nil
}

// Redact hides each part of a text that could be a secret, were it a URL.
func Redact(raw string) string {
	start := 0
	if scheme, _, ok := strings.Cut(raw, "://"); ok && !strings.ContainsAny(scheme, ":@?#") {
		start = len(scheme) + len("://")
	}
	at, query := strings.LastIndex(raw, "@"), strings.IndexAny(raw, "?#")
	if query >= 0 && query < at {
		return raw[:start] + "***"
	}
	if query >= 0 {
		raw = raw[:query+1] + "***"
	}
	if at >= start && raw[start:at] != "git" {
		raw = raw[:start] + "***" + raw[at:]
	}
	return raw
}

func parse(raw string) (URL, flaw) {
	scheme, rest, hasScheme := strings.Cut(raw, "://")
	switch {
	case raw == "":
		return URL{}, "it is empty"
	case len(raw) > maxLength:
		return URL{}, "it is too long"
	case !printable(raw):
		return URL{}, "it holds a character that does not print"
	case raw[0] == '-':
		return URL{}, "it starts with a dash"
	case helperTransport.MatchString(raw):
		return URL{}, "it names a helper program as its transport"
	case raw[0] == '/':
		return local(raw, raw)
	case !hasScheme:
		return parseSCP(raw)
	case Scheme(scheme) == Local:
		path, err := url.PathUnescape(rest)
		if err != nil || !strings.HasPrefix(rest, "/") || strings.Count(path, "/") != strings.Count(rest, "/") || !printable(path) {
			return URL{}, "file:// must be followed by an absolute path"
		}
		return local(raw, path)
	}
	// git would take HTTPS:// for a helper's name.
	known := Scheme(strings.ToLower(scheme))
	if defaultPorts[known] == "" {
		return URL{}, "its scheme is none of https, http, ssh, git and file"
	}
	authority, path, _ := strings.Cut(rest, "/")
	u, why := remote(known, authority, path)
	if u.password != "" {
		rest = rest[strings.LastIndex(authority, "@")+1:]
	}
	u.written = string(known) + "://" + rest
	return u, why
}

func parseSCP(raw string) (URL, flaw) {
	parts := scpForm.FindStringSubmatch(raw)
	if parts == nil {
		return URL{}, "it has no scheme, and is no absolute path"
	}
	if strings.Contains(parts[2], "@") {
		return URL{}, "it has an @ after its host"
	}
	u, why := remote(SSH, parts[1], strings.TrimPrefix(parts[2], "/"))
	u.written = raw
	return u, why
}

func local(raw, path string) (URL, flaw) {
	path = strings.TrimRight(path, "/")
	return URL{Scheme: Local, Path: path, written: raw}, checkSegments(strings.TrimPrefix(path, "/"))
}

func remote(scheme Scheme, authority, path string) (URL, flaw) {
	u := URL{Scheme: scheme}
	if strings.ContainsAny(authority+path, `?#\`) {
		return u, `it holds a ?, # or \`
	}
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		if why := u.setUser(authority[:at]); why != "" {
			return u, why
		}
		authority = authority[at+1:]
	} else if strings.Contains(path, "@") && strings.Contains(authority, ":") {
		return u, "it seems to hold a password with a slash"
	}
	if why := u.setHost(authority); why != "" {
		return u, why
	}
	return u, u.setPath(path)
}

func (u *URL) setUser(info string) flaw {
	if u.Scheme != HTTPS && u.Scheme != HTTP {
		if u.Scheme == Git || !sshUser.MatchString(info) {
			return "what stands before its @ is no user's name"
		}
		u.User = info
		return ""
	}
	name, secret, _ := strings.Cut(info, ":")
	user, userErr := url.PathUnescape(name)
	password, passwordErr := url.PathUnescape(secret)
	if userErr != nil || passwordErr != nil || !printable(user+password) || strings.Contains(info, "@") {
		return "its user or password is not percent-encoded"
	}
	if password == "x-oauth-basic" || password == "" && tokenShape.MatchString(user) {
		user, password = "", user
	}
	u.User, u.password = user, password
	return ""
}

func (u *URL) setHost(text string) flaw {
	parts := hostAndPort.FindStringSubmatch(text)
	if parts == nil || strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "its host or port is malformed"
	}
	u.Host = strings.TrimSuffix(strings.ToLower(parts[2]), ".")
	if address, err := netip.ParseAddr(parts[1]); err == nil && address.Is6() && address.Zone() == "" {
		u.Host = address.String()
	} else if !hostName.MatchString(u.Host) {
		return "its host is malformed"
	}
	if parts[3] == "" {
		return ""
	}
	number, err := strconv.ParseUint(parts[3], 10, 16)
	if err != nil || number == 0 {
		return "its port is not between 1 and 65535"
	}
	if port := strconv.FormatUint(number, 10); port != defaultPorts[u.Scheme] {
		u.Port = port
	}
	return ""
}

func (u *URL) setPath(written string) flaw {
	written = strings.TrimRight(written, "/")
	path, err := url.PathUnescape(written)
	switch {
	case err != nil || !printable(path) || strings.ContainsAny(path, `%\?#`):
		return "its path holds an escape that servers read differently"
	case strings.Count(path, "/") != strings.Count(written, "/"):
		return "its path holds an encoded slash"
	case strings.Contains(path, "@["): // wherever it stands
		return "git would read a host in its path"
	case strings.HasPrefix(path, "-"):
		return "its path starts with a dash"
	}
	u.Path = path
	return checkSegments(path)
}

func checkSegments(path string) flaw {
	if path == "" {
		return ""
	}
	for segment := range strings.SplitSeq(path, "/") {
		// Some servers drop what follows a semicolon, and then resolve the dots.
		if name, _, _ := strings.Cut(segment, ";"); strings.Trim(name, ". ") == "" {
			return "its path has an empty or dot segment"
		}
	}
	return ""
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}
