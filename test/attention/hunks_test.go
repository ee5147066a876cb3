package attention

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/texttest"
)

// list is twelve numbered lines, with each given old text replaced by the new one after it.
func list(replacements ...string) string {
	var text strings.Builder
	for n := 1; n <= 12; n++ {
		fmt.Fprintf(&text, "- rule %02d\n", n)
	}
	return strings.NewReplacer(replacements...).Replace(text.String())
}

func TestResolve_aSideDecidesOnlyTheHunksThatConflict(t *testing.T) {
	server := start(t).Server
	const added = "- added by main\n"
	base, main, kept := list(), list("rule 03", "main")+added, list("rule 03", "kept", "rule 08", "also kept")
	latin1 := func(text string) string { return "caf\xe9\n" + text }
	asIs := func(text string) string { return text }
	for name, c := range map[string]struct {
		saved func(string) string
		// Each side has the file under its own name.
		inMain, inKept string
	}{
		"in place":     {asIs, x, x},
		"main renames": {asIs, y, x},
		"kept renames": {asIs, x, y},
		"both rename":  {asIs, y, z},
		"UTF-16":       {texttest.UTF16, x, x},
		"Latin-1":      {latin1, x, x},
	} {
		for side, third := range map[gitshelf.Side]string{"main": "main", "kept": "kept", "both": "main\n- kept"} {
			t.Run(name+", "+string(side), func(t *testing.T) {
				s := on(t, server)
				item := s.conflict(files{x: c.saved(base)},
					with(files{x: absent}, files{c.inMain: c.saved(main)}), with(files{x: absent}, files{c.inKept: c.saved(kept)}))
				err := s.tryResolve(item.ID, gitshelf.Resolution{Keep: side})
				if name == "both rename" && side == gitshelf.SideBoth {
					expect.Refused(t, err, gitshelf.ErrInvalid, "cannot keep both")
					return
				}
				expect.NoError(t, err)
				path := c.inMain
				if path == x || c.inKept != x && side == gitshelf.SideKept {
					path = c.inKept
				}
				want := c.saved(list("rule 03", third, "rule 08", "also kept") + added)
				s.mainHas(with(files{x: absent, y: absent, z: absent}, files{path: want}))
			})
		}
	}
}

func TestResolve_bothIsRefusedWhereOnlyAWholeFileCanStay(t *testing.T) {
	s := start(t)
	const picture = "memory/a.png"
	item := s.conflict(
		files{x: "0\n", y: noise(0, 99), z: "0\n", picture: noise(0, 99)},
		files{x: "1\n", y: noise(1, 99), z: absent, picture: noise(1, 99)},
		files{x: "2\n", y: noise(2, 99), z: "2\n", picture: noise(2, 99)})
	person := s.person()
	resolve := []string{"attention", "resolve", s.name, item.ID, "--keep", "both"}
	refused := person.fails(`cannot keep both in "memory/a.png", "memory/y.md", "memory/z.md"`, "gitshelf", resolve...)
	expect.Contains(t, refused, "--keep PATH=main")
	person.run("gitshelf", append(resolve, "--keep", picture+"=main", "--keep", y+"=kept", "--keep", z+"=main")...)
	s.mainHas(files{x: "1\n2\n", y: noise(2, 99), z: absent, picture: noise(1, 99)})
}

func TestResolve_tellsAMarkerFromAnUnderline(t *testing.T) {
	s := start(t)
	const head = "Lessons\n=======\n\n"
	item := s.conflict(files{x: head + "last\n"}, files{x: head + "main\n"}, files{x: head + "Kept\n=======\n"})
	supplying := func(text string) gitshelf.Resolution { return gitshelf.Resolution{Files: files{x: text}.edits()} }
	for _, left := range []string{
		head + "main\n=======\nKept\n=======\n",
		head + "main\r\n=======\r\nKept\r\n",
		"Lessons\n\nmain\n=======\nKept\n=======\n",
		texttest.UTF16(head + "main\n=======\nKept\n=======\n"),
	} {
		expect.Refused(t, s.tryResolve(item.ID, supplying(left)), gitshelf.ErrInvalid, "still has conflict markers")
	}
	const mended = "Our lessons\n=======\n\nKept\n=======\n\nmain\n"
	s.resolve(item.ID, supplying(mended))
	s.mainHas(files{x: mended})
}

func TestShow_readsUTF16AsItsPageDoes(t *testing.T) {
	s := start(t)
	side := func(text string) files { return files{x: texttest.UTF16("był\r\n" + text + "\r\n")} }
	item := s.conflict(side("0"), side("1"), side("2"))
	expect.Equal(t, "the view", outline(s.show(item.ID)), "x.md: text text text text")

	person := s.person()
	shown := person.run("gitshelf", "attention", "show", s.name, item.ID, "--out", "out")
	expect.Contains(t, shown, "--- kept\nbył\n2\n")
	expect.Equal(t, "main's file", person.Read("out/main/"+x), side("1")[x])
	expect.Equal(t, "the merged file", person.Read("out/merged/"+x), "był\r\n<<<<<<< main\r\n1\r\n=======\r\n2\r\n>>>>>>> kept\r\n")
	person.Write("out/merged/"+x, "był\r\n3\r\n")
	suggested := commands(shown)
	person.Shell(suggested[len(suggested)-1])
	s.mainHas(side("3"))
}
