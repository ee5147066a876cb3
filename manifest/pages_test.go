package manifest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func TestBuilder_Update_pagesStaySmallAndChangeAlone(t *testing.T) {
	// Names this long need pages of pages.
	long := strings.Repeat("n", 240)
	for pattern, count := range map[string]int{"memory/%d.md": 1500, "demand/%d/plan.md": 1500, "memory/" + long + "/" + long + "/%d" + long: 1200} {
		s, b, files := newStore(), NewBuilder(), shelf{}.fill(pattern, count)
		s.land(t, b, s.put(shelf{}), files)
		const added = 10
		pages := 0
		for n := range added {
			previous := s.put(files)
			for _, edit := range s.land(t, b, previous, files.fill(strings.Replace(pattern, "%d", fmt.Sprint(n*150, "-%d"), 1), 1)) {
				if strings.Contains(edit.Path, PagesFolder) {
					pages++
				}
			}
		}
		if pages < added || pages > 2*added {
			t.Errorf("%.20s: %d new documents rewrote %d pages", pattern, added, pages)
		}
		for _, name := range files.manifests() {
			if size := len(files[name].content); size >= 32<<10 {
				t.Errorf("%.60s has %d bytes", name, size)
			}
		}
		checkReachable(t, files)
		if !maps.Equal(files, built(t, files.withoutManifests())) {
			t.Errorf("%.20s: the manifests differ from those made from scratch", pattern)
		}
	}
}

func TestBuilder_Update_revisedPagesEqualThoseFromScratch(t *testing.T) {
	random, b := rand.New(rand.NewPCG(1, 2)), NewBuilder()
	// Long names make small pages, so that cuts come and go.
	name := func() string {
		return "memory/" + strings.Repeat("n", 100) + "/" + fmt.Sprint(random.IntN(900)) + strings.Repeat("é", 100) + []string{"", "/a.md", ".md"}[random.IntN(3)]
	}
	s, files, pageChanges := newStore(), shelf{}, 0
	put := func() {
		added := name()
		delete(files, strings.TrimSuffix(added, "/a.md"))
		delete(files, added+"/a.md")
		delete(files, added+"/"+Name)
		files[added] = regular("# " + strings.Repeat("word ", random.IntN(15)))
	}
	for range 400 {
		put()
	}
	s.land(t, b, s.put(shelf{}), files)
	for round := range 80 {
		previous, paths := s.put(files), files.withoutManifests().paths()
		from := random.IntN(len(paths))
		for _, gone := range paths[from:min(from+[]int{0, 1, 3, 50}[random.IntN(4)], len(paths))] {
			delete(files, gone)
		}
		for range random.IntN(25) {
			put()
		}
		for _, edit := range s.land(t, b, previous, files) {
			if edit.Content == nil && strings.Contains(edit.Path, PagesFolder) {
				pageChanges++
			}
		}
		want := files.withoutManifests()
		if s.land(t, b, plumbing.ZeroHash, want); !maps.Equal(files, want) {
			t.Fatalf("round %d: the manifests differ from those made from scratch", round)
		}
	}
	if pageChanges < 10 {
		t.Errorf("only %d pages went", pageChanges)
	}
}

func TestBuilder_Update_readsOnlyThePageThatChanges(t *testing.T) {
	s, b, files := newStore(), NewBuilder(), shelf{}.fill("memory/%d.md", 3000)
	s.land(t, b, s.put(shelf{}), files)
	s.land(t, b, s.put(files), files.fill("memory/first-%d.md", 1))
	previous := s.put(files)
	s.reads = 0
	if s.land(t, b, previous, files.fill("memory/second-%d.md", 1)); s.reads > 15 {
		t.Errorf("%d reads, with %d manifests", s.reads, len(files.manifests()))
	}
}
