package manifest

import (
	"fmt"
	"maps"
	"strings"
	"testing"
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
