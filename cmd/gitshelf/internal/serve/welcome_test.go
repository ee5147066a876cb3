package serve

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
)

func TestWelcome_followsHowTheServerWasStarted(t *testing.T) {
	scratch := t.TempDir()
	t.Chdir(scratch)
	t.Setenv("TMPDIR", scratch)
	t.Setenv("XDG_DATA_HOME", "/share")
	if err := os.Mkdir("taken", 0o700); err != nil {
		t.Fatal(err)
	}
	defer func(program string) { os.Args[0] = program }(os.Args[0])

	usual := gitserver.Config{DataDir: "/share/gitshelf"}
	shelf := []gitshelf.Project{{Name: "acme/app", Kind: gitshelf.KindShelf}}
	for name, test := range map[string]struct {
		program  string
		config   gitserver.Config
		projects []gitshelf.Project
		want     string
	}{
		"installed":      {"gitshelf", usual, shelf, "  gitshelf clone acme/app app --demand first --person 'Your Name <you@example.com>'\n"},
		"by path":        {"./my bin/gitshelf", usual, shelf, "  './my bin/gitshelf' events acme/app\n"},
		"go run":         {"/tmp/go-build123/b001/exe/gitshelf", usual, shelf, "  go run ./cmd/gitshelf clone acme/app " + filepath.Join(scratch, "app") + " "},
		"go run, cached": {"/cache/ab/" + strings.Repeat("ab", 32) + "-d/gitshelf", usual, shelf, "  go run ./cmd/gitshelf events acme/app\n"},
		"other folder":   {"gitshelf", gitserver.Config{DataDir: "/srv/my data"}, shelf, "events acme/app --data '/srv/my data'\n"},
		"no project":     {"gitshelf", usual, nil, "  gitshelf project create acme/app\n"},
		"name taken":     {"gitshelf", usual, []gitshelf.Project{{Name: "acme/taken"}}, "  git -C taken-2 add memory/hello.md\n"},
		"plain":          {"gitshelf", usual, []gitshelf.Project{{Name: "acme/app", Kind: gitshelf.KindPlain}}, " add hello.md\n"},
		"given token":    {"gitshelf", gitserver.Config{DataDir: "/d", AdminToken: "SECRET"}, shelf, "the same GITSHELF_ADMIN_TOKEN"},
	} {
		t.Run(name, func(t *testing.T) {
			os.Args[0] = test.program
			var text strings.Builder
			newWelcome(&settings{server: test.config}, "http://127.0.0.1:7420", test.projects).print(&text)
			if !strings.Contains(text.String(), test.want) || strings.Contains(text.String(), "SECRET") {
				t.Errorf("want %q and no secret in:\n%s", test.want, &text)
			}
		})
	}
}
