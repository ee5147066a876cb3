package repourl

import (
	"net/netip"
	"slices"
	"strings"
)

// Over spells the repository's URL afresh for HTTPS, HTTP or SSH, with nothing
// of the user that it was written with. SSH logs in as git.
func (u URL) Over(scheme Scheme) string {
	u.Scheme = Git // HTTPS and SSH keep a URL that has their scheme.
	if scheme == SSH {
		return u.SSH()
	}
	return string(scheme) + strings.TrimPrefix(u.HTTPS(), string(HTTPS))
}

// Submodule returns the URL that git makes of one in this repository's .gitmodules.
func (u URL) Submodule(address string) (URL, error) {
	if !strings.HasPrefix(address, "./") && !strings.HasPrefix(address, "../") {
		return Parse(address)
	}
	base := strings.TrimRight(u.written, "/") + "/"
	for {
		step, rest, _ := strings.Cut(address, "/")
		switch step {
		case ".":
		case "..":
			base = base[:strings.LastIndexAny(strings.TrimSuffix(base, "/"), "/:")+1]
		default:
			return Parse(base + address)
		}
		address = rest
	}
}

// Spellings lists how people and package managers start a URL of this host and
// path, without .git. The path may be that of a folder, or empty.
func (u URL) Spellings() (all []string) {
	if u.Scheme == Local {
		return nil
	}
	all = []string{u.Over(HTTPS), u.Over(SSH), u.written}
	_, identity, _ := strings.Cut(u.Identity(), "/")
	for _, path := range []string{escape(u.Path), escape(identity)} {
		for _, start := range []string{"https://", "https://git@", "http://", "ssh://", "ssh://git@", "git+ssh://git@", "git://"} {
			all = append(all, start+u.HostPort()+"/"+path)
		}
		if u.Port == "" {
			all = append(all, "git@"+u.HostPort()+":"+path, "git@"+u.HostPort()+":/"+path)
		}
	}
	for i, spelling := range all {
		if u.Path != "" {
			all[i] = strings.TrimSuffix(strings.TrimRight(spelling, "/"), ".git")
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// PrefixSpellings is [URL.Spellings] for a text that [ParsePrefix] reads. Where that
// is a whole host or ends in a slash, so does each spelling.
func PrefixSpellings(match string) (all []string) {
	prefix, err := ParsePrefix(match)
	if err != nil || prefix == Any {
		return nil
	}
	u, _ := parse(prefixAsURL(match))
	u.written = u.Over(HTTPS)
	for _, spelling := range u.Spellings() {
		if u.Path != "" && strings.HasSuffix(strings.TrimSpace(match), "/") {
			spelling += "/"
		}
		all = append(all, spelling)
	}
	return all
}

// IsExposed reports whether a request to u crosses a network in the clear.
func (u URL) IsExposed() bool {
	address, _ := netip.ParseAddr(u.Host)
	return u.Scheme == HTTP && u.Host != "localhost" && !address.IsLoopback()
}
