package forge

import (
	"context"
	"net/url"
	"regexp"
	"strings"
)

var (
	redirected = regexp.MustCompile(`returned error: 30\d`)
	location   = regexp.MustCompile(`(?i)<= Recv header: location: *(\S+)`)
	unasked    = regexp.MustCompile(`could not read (Username|Password)|Git credentials for \S+ not found`)
	denied     = regexp.MustCompile(`Authentication failed|Authorization error|returned error: 40[13]|Permission denied \(publickey`)
	foreign    = regexp.MustCompile(`detected dubious ownership in repository at .*`)
	untrusted  = regexp.MustCompile(`(?i)certificate (verification failed|problem|signed by unknown)|SSL certificate`)
)

// explain adds to what git said the fix, where its words tell one.
func (r Remote) explain(ctx context.Context, said string) *Error {
	e := &Error{Message: said}
	_, password := r.login()
	switch {
	case redirected.MatchString(said):
		e.Fix = "redirects are not followed; use the repository's new URL"
		e.Location = r.newLocation(ctx)
		if e.Location != "" {
			e.Fix += ", " + e.Location
		}
	case strings.Contains(said, "Host key verification failed"):
		e.Fix = knownHostsFix
	case unasked.MatchString(said) && password == "":
		e.Denied, e.Fix = true, "check the URL; if the repository is private, give it a credential entry whose token is set"
	case denied.MatchString(said):
		e.Denied, e.Fix = true, "check the URL, and that the credential is valid and has access to this repository"
	case foreign.MatchString(said):
		// git goes on to advise a line in the user's config, which is not read here.
		e.Message, e.Fix = foreign.FindString(said), "run gitshelf as the repository's owner, or bind a clone that you own"
	case untrusted.MatchString(said):
		e.Fix = "if the host's certificate is private, point " + caVariable + " at its authority"
	}
	return e
}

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
