package lfshttp

import "testing"

func TestMatches(t *testing.T) {
	for path, want := range map[string]bool{
		"/acme/app.git/info/lfs/objects/batch":          true,
		"/acme/app/info/lfs/locks":                      true,
		"//acme/app.GIT//info/lfs/locks":                true,
		"/acme/app.git/info/refs":                       false,
		"/info/lfs/info/refs":                           false,
		"/api/v1/projects/acme/app/files/info/lfs/a.md": false,
	} {
		if got := Matches(path); got != want {
			t.Errorf("%s gave %v", path, got)
		}
	}
}
