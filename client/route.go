package client

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// pathParameter takes a project's two as one, since callers name it as ORG/NAME.
var pathParameter = regexp.MustCompile(`\{org\}/\{name\}|\{\w+\}`)

// to makes a request to the route, with the values of its path's parameters in order.
func to(route routes.Route, values ...string) request {
	r := request{method: route.Method, header: http.Header{}}
	r.path = wire.Prefix + pathParameter.ReplaceAllStringFunc(route.Path, func(parameter string) string {
		segments, err := segmentsOf(parameter, values[0])
		values = values[1:]
		r.err = cmp.Or(r.err, err)
		for i, segment := range segments {
			segments[i] = url.PathEscape(segment)
		}
		return strings.Join(segments, "/")
	})
	if route.Method == http.MethodPost {
		// With a key, a retry takes effect once.
		r.header.Set(wire.IdempotencyKeyHeader, rand.Text())
	}
	return r
}

// toScope picks the route by whether scope is "org" or "org/name".
func toScope(both routes.Scoped, scope string, values ...string) request {
	route := both.Org
	if strings.Contains(scope, "/") {
		route = both.Project
	}
	return to(route, append([]string{scope}, values...)...)
}

var webhookName = regexp.MustCompile(`^[\w.-]+$`)

// segmentsOf refuses a value that would make the path another route's. It also
// keeps a URL or a token that was given in a name's place out of servers' logs.
func segmentsOf(parameter, value string) ([]string, error) {
	parts := strings.Split(value, "/")
	isOdd := func(segment string) bool { return !isSegment(segment) }
	switch {
	case parameter == "{org}/{name}":
		if len(parts) != 2 || slices.ContainsFunc(parts, isOdd) {
			return nil, refusal.New(gitshelf.ErrNotFound, "there is no project %q", value).Fix("name it as ORG/NAME, such as acme/app")
		}
		return parts, nil
	case parameter == "{path}":
		parts = strings.Split(strings.Trim(value, "/"), "/")
		if slices.ContainsFunc(parts, isOdd) {
			return nil, refusal.New(gitshelf.ErrNotFound, "no file has the path %q", value).
				Fix("give it from the repository's root, without . or .., such as rules/style.md")
		}
		return parts, nil
	case parameter == "{org}" && (len(parts) > 1 || isOdd(value)):
		return nil, refusal.New(gitshelf.ErrNotFound, "there is no organisation %q", value).
			Fix("name it by the part before the slash in its projects' names, such as acme")
	case parameter == "{person}" && credential.LooksLikeToken(value) && !strings.Contains(value, "@"):
		return nil, refusal.Invalid("that is a token, not a person").Fix("name the person by their email address or id")
	case parameter == "{mirror}" && strings.ContainsAny(value, ":/@"):
		return nil, refusal.Invalid("a URL stands where the mirror's name should").
			Fix("give a short name first, such as github, and then the URL")
	case parameter == "{webhook}" && !webhookName.MatchString(value):
		return nil, refusal.New(gitshelf.ErrNotFound, "that is no webhook's name").Fix("give it as gitshelf webhook list shows it")
	case isOdd(value):
		return nil, refusal.New(gitshelf.ErrNotFound, "nothing has the id %q", value).Fix("give the id as the server lists it")
	}
	return []string{value}, nil
}

// isSegment is false for what a proxy would fold into another route.
func isSegment(segment string) bool {
	return segment != "" && segment != "." && segment != ".."
}

// query holds URL parameters. Zero values are left out.
type query map[string]string

func (q query) encode() string {
	values := url.Values{}
	for name, value := range q {
		if value != "" {
			values.Set(name, value)
		}
	}
	return values.Encode()
}

func number[T int | int64](n T) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(int64(n), 10)
}

func boolean(set bool) string {
	if !set {
		return ""
	}
	return "true"
}
