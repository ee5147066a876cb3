package repourl

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	azureHost    = "dev.azure.com"
	azureSSHHost = "ssh.dev.azure.com"
)

// caseless are the forges whose paths are known to ignore letter case.
var caseless = []string{"github.com", "gitlab.com", "bitbucket.org"}

// Identity is the same for every spelling of a repository's URL: the host and
// path, without scheme, user, default port, trailing slash or .git. That of a
// local repository starts with a slash.
func (u URL) Identity() string {
	host, repository := u.HostPort(), u.Path
	if slices.Contains(caseless, host) {
		repository = strings.ToLower(repository)
	}
	if parts, ok := azure(u); ok {
		host, repository = azureHost, strings.Join(parts, "/")
	}
	repository = strings.TrimSuffix(strings.TrimSuffix(repository, ".git"), "/")
	if u.Scheme == Local {
		return repository
	}
	return strings.TrimSuffix(host+"/"+repository, "/")
}

// azure returns the organisation, project and repository of an Azure DevOps
// URL, as far as it gives them.
func azure(u URL) (parts []string, ok bool) {
	parts = strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	org, legacy := strings.CutSuffix(u.HostPort(), ".visualstudio.com")
	switch {
	case u.HostPort() == azureSSHHost || legacy && org == "vs-ssh":
		if len(parts) > 0 && parts[0] == "v3" {
			parts = parts[1:]
		}
		return parts, true
	case legacy:
		if len(parts) > 0 && parts[0] == "DefaultCollection" {
			parts = parts[1:]
		}
		parts = append([]string{org}, parts...)
	case u.HostPort() != azureHost:
		return nil, false
	}
	if len(parts) == 3 && parts[1] == "_git" { // a repository named after its project
		parts[1] = parts[2]
	}
	if len(parts) > 2 && parts[2] == "_git" {
		parts = slices.Delete(parts, 2, 3)
	}
	return parts, true
}

func azureRepository(u URL) (parts []string, ok bool) {
	parts, ok = azure(u)
	return parts, ok && len(parts) == 3
}

// Prefix is the start of an identity, or [Any]. Two prefixes that match the
// same repositories are equal.
type Prefix string

// Any matches every repository.
const Any Prefix = "*"

var (
	colonBeforePath = regexp.MustCompile(`^[^/\[]*:([^0-9/]|[0-9]+[^0-9/]|$)`)
	httpsPort       = regexp.MustCompile(`^[^/]*:443(/|$)`)
)

// ParsePrefix reads "*", a host with any folders, such as github.com/acme/, or
// the start of a URL.
func ParsePrefix(match string) (Prefix, error) {
	text := strings.TrimSpace(match)
	if Prefix(text) == Any {
		return Any, nil
	}
	u, why := parse(prefixAsURL(text))
	switch {
	case strings.Contains(text, "*"):
		why = "* matches only when it stands alone"
	case why == "" && u.password != "":
		why = "it holds a password"
	case why == "" && u.Identity() == "":
		why = "it is empty"
	}
	if why != "" {
		return "", refusal.Invalid("%.200q is no prefix of a repository's URL: %s", Redact(match), why).
			Fix(`give a host and any folders, such as github.com/acme/, or "*" for all`)
	}
	return Prefix(u.Identity()), nil
}

func prefixAsURL(match string) string {
	switch text := strings.TrimSpace(match); {
	case strings.Contains(text, "://") || strings.HasPrefix(text, "/") || colonBeforePath.MatchString(text):
		return text
	case httpsPort.MatchString(text): // with no scheme, no port is the default
		return "ssh://" + text
	default:
		return "https://" + text
	}
}

// Matches reports whether the identity of u starts with p, on a path boundary.
func (p Prefix) Matches(u URL) bool {
	return p == Any || strings.HasPrefix(u.Identity()+"/", string(p)+"/")
}

// Longer reports whether p wins over other, when both match.
func (p Prefix) Longer(other Prefix) bool {
	return p != Any && (other == Any || len(p) > len(other))
}

// Folder returns the prefix of the repository's host and folders, with a
// trailing slash, as people write it. Where that would be read as another
// prefix, as when a folder ends in .git, it returns one for u alone.
func (u URL) Folder() string {
	identity := u.Identity()
	folder := path.Dir(identity) + "/"
	for _, match := range []string{folder, identity} {
		if prefix, err := ParsePrefix(match); err == nil && prefix.Matches(u) && strings.TrimSuffix(match, "/") == string(prefix) {
			return match
		}
	}
	return u.HTTPS()
}
