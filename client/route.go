package client

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// route is an escaped URL path, or the reason why the caller's names make none.
type route struct {
	path string
	err  error
}

var root = route{path: wire.Prefix}

func projectRoute(project string) route {
	org, name, _ := strings.Cut(project, "/")
	if !isSegment(org) || !isSegment(name) || strings.Contains(name, "/") {
		return route{err: refusal.New(gitshelf.ErrNotFound, "there is no project %q", project).
			Fix("name it as ORG/NAME, such as acme/app")}
	}
	return root.at("projects").at(org).at(name)
}

// at adds one segment.
func (r route) at(segment string) route {
	if r.err == nil && !isSegment(segment) {
		r.err = refusal.New(gitshelf.ErrNotFound, "nothing has the id %q", segment).Fix("give the id as the server lists it")
	}
	r.path += "/" + url.PathEscape(segment)
	return r
}

// file adds a path within a repository.
func (r route) file(path string) route {
	for segment := range strings.SplitSeq(strings.Trim(path, "/"), "/") {
		if r.err == nil && !isSegment(segment) {
			r.err = refusal.New(gitshelf.ErrNotFound, "no file has the path %q", path).
				Fix("give it from the repository's root, without . or .., such as rules/style.md")
		}
		r = r.at(segment)
	}
	return r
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
