package datadir_test

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/datadir"
)

func TestDefault(t *testing.T) {
	for name, test := range map[string]struct{ data, xdg, want string }{
		"variable first":       {"/srv/shelf", "/xdg", "/srv/shelf"},
		"then XDG":             {"", "/xdg", "/xdg/gitshelf"},
		"then home":            {"", "", "/home/ada/.local/share/gitshelf"},
		"relative XDG ignored": {"", "xdg", "/home/ada/.local/share/gitshelf"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GITSHELF_DATA", test.data)
			t.Setenv("XDG_DATA_HOME", test.xdg)
			t.Setenv("HOME", "/home/ada")
			if got, err := datadir.Default(); err != nil || got != test.want {
				t.Errorf("got %q, %v; want %q", got, err, test.want)
			}
		})
	}
}

func TestDefault_noHome(t *testing.T) {
	for _, name := range []string{"GITSHELF_DATA", "XDG_DATA_HOME", "HOME"} {
		t.Setenv(name, "")
	}
	if _, err := datadir.Default(); err == nil || !strings.Contains(err.Error(), "--data") {
		t.Errorf("got %v, want an error that names --data", err)
	}
}
