package lfshttp

import (
	"net/http"
	"regexp"
	"strings"
)

const patternPrefix = "/{org}/{name}.git/info/lfs/"

var endpointPattern = regexp.MustCompile(`^(/+([^/]+/[^/]+?)(?i:\.git)?/+info/lfs)/+(.*)$`)

// Matches reports whether a path is under /ORG/NAME[.git]/info/lfs/.
func Matches(path string) bool {
	return strings.Contains(path, "/info/lfs/") && endpointPattern.MatchString(path)
}

// Route is a request that the handler answers. Pattern also labels its metrics.
type Route struct{ Method, Pattern string }

type route struct {
	Route
	serve func(*handler, exchange) error
	// perObject requests are paid for by the batch that leads to them. Counting
	// each would spend a token's whole rate on one clone of many small files.
	perObject bool
}

var endpoints = []route{
	{Route{http.MethodPost, patternPrefix + "objects/batch"}, (*handler).batch, false},
	{Route{http.MethodGet, patternPrefix + "objects/{oid}/{size}"}, (*handler).download, true},
	{Route{http.MethodHead, patternPrefix + "objects/{oid}/{size}"}, (*handler).download, true},
	{Route{http.MethodPut, patternPrefix + "objects/{oid}/{size}"}, (*handler).upload, true},
	{Route{http.MethodPost, patternPrefix + "objects/verify"}, (*handler).verify, true},
	{Route{http.MethodGet, patternPrefix + "locks"}, (*handler).listLocks, false},
	{Route{http.MethodPost, patternPrefix + "locks"}, (*handler).refuseLock, false},
	{Route{http.MethodPost, patternPrefix + "locks/verify"}, (*handler).verifyLocks, false},
	{Route{http.MethodPost, patternPrefix + "locks/{id}/unlock"}, (*handler).refuseLock, false},
}

// findRoute takes the path below info/lfs.
func findRoute(method, path string) (*route, []string) {
	segments := strings.Split(path, "/")
	for i := range endpoints {
		if params, ok := endpoints[i].match(segments); ok && endpoints[i].Method == method {
			return &endpoints[i], params
		}
	}
	return nil, nil
}

func (r *route) match(segments []string) (params []string, ok bool) {
	pattern := strings.Split(strings.TrimPrefix(r.Pattern, patternPrefix), "/")
	if len(pattern) != len(segments) {
		return nil, false
	}
	for i, want := range pattern {
		if strings.HasPrefix(want, "{") {
			params = append(params, segments[i])
		} else if want != segments[i] {
			return nil, false
		}
	}
	return params, true
}
