package forge

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

var (
	redirected = regexp.MustCompile(`returned error: 30\d`)
	location   = regexp.MustCompile(`(?i)<= Recv header: location: *(\S+)`)
)

// newLocation asks again, since git tells a redirect's target only in its trace.
func (r Remote) newLocation(ctx context.Context) string {
	var trace strings.Builder
	_, _ = r.run(ctx, Command{
		Args:     []string{"ls-remote", "--heads", Name},
		Env:      []string{"GIT_TRACE_CURL=1", "GIT_TRACE_CURL_NO_DATA=1"},
		Progress: &trace,
	})
	found := location.FindStringSubmatch(trace.String())
	base, err := url.Parse(strings.TrimRight(r.Address(), "/") + "/info/refs")
	if found == nil || err != nil {
		return ""
	}
	path, _, _ := strings.Cut(found[1], "?")
	target, err := base.Parse(path)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(target.String(), "/info/refs")
}

// follow returns the remote and the command for a redirect that only spells the URL
// otherwise, as GitLab's to .git does. The same credential entry admits that one.
func (r Remote) follow(command Command, target string) (_ Remote, _ Command, ok bool) {
	to, err := repourl.Parse(target)
	if err != nil || to.Identity() != r.URL.Identity() || to.HostPort() != r.URL.HostPort() ||
		to.Scheme != r.URL.Scheme && to.Scheme != repourl.HTTPS || command.Stdin != nil {
		return r, command, false
	}
	moved := r
	moved.URL, moved.Credential.Username = to, cmp.Or(r.Credential.Username, r.URL.User)
	if at := slices.Index(command.Args, r.Address()); at >= 0 {
		command.Args = slices.Replace(slices.Clone(command.Args), at, at+1, moved.Address())
	}
	return moved, command, true
}
