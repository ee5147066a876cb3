package policy

import (
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestRuleBroken(t *testing.T) {
	// A path that ends in a slash is a folder.
	for path, want := range map[string]layoutRule{
		"AGENTS.md": fitsLayout, "memory/": fitsLayout, "memory/a/b.md": fitsLayout, "demand/README.md": fitsLayout, "demand/d1/": fitsLayout,
		"notes.md": outsideSections, "src/": outsideSections, "memory": outsideSections, "README.md/": outsideSections, "Rules/": outsideSections,
		"demand/plan.md":     outsideDemandFolder,
		"memory/MANIFEST.md": fitsLayout, "memory/manifest.md": reservedName, "memory/MANIFEST.md/": reservedName,
		"memory/by\xb3.md": notUTF8,
		"memory/" + strings.Repeat("n", maxNameBytes):   fitsLayout,
		"memory/" + strings.Repeat("n", maxNameBytes+1): overlongName,
		"memory" + strings.Repeat("/n", maxPathBytes/2): overlongName,
	} {
		change := odb.Change{Path: strings.TrimSuffix(path, "/"), New: odb.Entry{Mode: filemode.Regular}}
		if change.Path != path {
			change.New.Mode = filemode.Dir
		}
		expect.Equal(t, "the rule that "+path+" breaks", ruleBroken(change), want)
	}
}

func TestCheckRefName(t *testing.T) {
	for _, c := range []struct {
		ref            string
		shelf, inPlain bool
	}{
		{"refs/heads/main", true, true},
		{"refs/heads/topic/a", true, true},
		{"refs/notes/commits", true, true},
		{"refs/pull/1/head", false, true},
		{"refs/tags/main", false, true},
		{"refs/heads/Main", false, true},
		{"refs/heads/origin/main", false, true},
		{"refs/heads/refs/heads/main", false, false},
		{"refs/tags/HEAD", false, false},
		{"refs/gitshelf/conflicts/1", false, false},
		{"refs/heads/a..b", false, false},
		{"refs/main", false, false},
		{"refs/heads/" + strings.Repeat("n", maxRefPartBytes+1), false, false},
	} {
		for kind, allowed := range map[gitshelf.Kind]bool{gitshelf.KindShelf: c.shelf, gitshelf.KindPlain: c.inPlain} {
			if err := (Judge{Project: gitshelf.Project{Kind: kind}}).CheckRefName(c.ref); (err == nil) != allowed {
				t.Errorf("%s in a %s project gave %v", c.ref, kind, err)
			}
		}
	}
}

func TestStaysInside(t *testing.T) {
	for target, want := range map[string]bool{
		"b.md": true, "./sub//b.md": true, "../rules/a.md": true,
		"": false, "/etc/passwd": false, "../../out": false, "link/../b.md": false, "../.GIT/config": false, `..\out`: false,
	} {
		expect.Equal(t, "a link to "+target, staysInside("memory/link.md", target), want)
	}
}

func TestFold(t *testing.T) {
	for pair, same := range map[[2]string]bool{
		{"Notes.md", "notes.MD"}: true, {"caf\u00e9", "CAFE\u0301"}: true, {"stra\u00dfe", "STRASSE"}: true, {"cafe", "caf\u00e9"}: false,
	} {
		expect.Equal(t, pair[0]+" is "+pair[1], fold(pair[0]) == fold(pair[1]), same)
	}
}

func TestPathspecs_areLiteralAndQuoted(t *testing.T) {
	for path, want := range map[string]string{
		"memory/a.md": "memory/a.md", "memory/a b.md": "'memory/a b.md'", "memory/*.md": "':(literal)memory/*.md'", ":!a": "':(literal):!a'",
	} {
		expect.Equal(t, "the pathspec", pathspecs([]string{path}), want)
	}
}
