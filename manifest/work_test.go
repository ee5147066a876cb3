package manifest

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

// push stores a shelf of n documents at pattern, before and after one is added.
func push(t testing.TB, pattern string, n int, added string) (s *store, previous, tree plumbing.Hash) {
	s = newStore()
	files := shelf{}.fill(pattern, n).fill("rules/%d.md", 10).fill("index/%d/a.md", 10)
	s.land(t, NewBuilder(), plumbing.ZeroHash, files)
	after := maps.Clone(files)
	after[added] = regular("# New\n")
	return s, s.put(files), s.put(after)
}

var pagePath = regexp.MustCompile(PagesFolder + `/.*`)

func TestBuilder_Update_readsFollowTheChange(t *testing.T) {
	for name, tc := range map[string]struct {
		pattern, added string
		edited         string
		maxReads       int
	}{
		// Each folder on the way costs its two trees and its old manifest.
		// The new blob and the check of the old root's marker cost one read each.
		"one demand":      {"demand/%d/plan.md", "demand/7/new.md", "demand/7/" + Name, 11},
		"a new demand":    {"demand/%d/plan.md", "demand/new/plan.md", "demand/new/" + Name + " demand/PAGE", 9},
		"another section": {"demand/%d/plan.md", "rules/new.md", Name, 9},
		"a flat folder":   {"memory/%d.md", "memory/new.md", "memory/PAGE", 8},
		"empty folders":   {"demand/%d/.gitkeep", "demand/7/new.md", Name, 9},
	} {
		sizes := []int{1000}
		if name == "one demand" {
			sizes = append(sizes, 5000)
		}
		for _, n := range sizes {
			t.Run(fmt.Sprint(name, "/", n), func(t *testing.T) {
				s, previous, tree := push(t, tc.pattern, n, tc.added)
				s.reads = 0
				edits, err := NewBuilder().Update(s, previous, tree)
				var edited []string
				for _, e := range edits {
					edited = append(edited, pagePath.ReplaceAllString(e.Path, "PAGE"))
				}
				if err != nil || strings.Join(edited, " ") != tc.edited {
					t.Errorf("edited %q (error %v), want %s", edited, err, tc.edited)
				}
				// A wide folder's pages are read too, at three reads for each, and they hold about 75 entries.
				if limit := tc.maxReads + n/20; s.reads > limit {
					t.Errorf("%d reads with a cold cache, want at most %d", s.reads, limit)
				}
			})
		}
	}
}

// A folder too narrow to be ruled over budget by its names alone is weighed.
func TestBuilder_Update_weighingStopsAtTheBudget(t *testing.T) {
	s, previous, tree := push(t, "demand/%d/plan.md", 400, "demand/7/new.md")
	b := NewBuilder()
	s.reads = 0
	if _, err := b.Update(s, previous, tree); err != nil || s.reads > 160 {
		t.Errorf("cold: %d reads (error %v), want two for each of about 70 folders", s.reads, err)
	}
	next, _, other := push(t, "demand/%d/plan.md", 400, "demand/8/new.md")
	next.reads = 0
	if _, err := b.Update(next, previous, other); err != nil || next.reads > 13 {
		t.Errorf("warm: %d reads (error %v), want at most 13", next.reads, err)
	}
}

func BenchmarkUpdate(b *testing.B) {
	for _, bc := range []struct {
		name, pattern, added string
		n                    int
		scratch              bool
	}{
		{"50 demands", "demand/%d/plan.md", "demand/7/new.md", 50, false},
		{"5000 demands", "demand/%d/plan.md", "demand/7/new.md", 5000, false},
		{"5000 in one folder", "memory/%d.md", "memory/new.md", 5000, false},
		{"5000 demands from scratch", "demand/%d/plan.md", "demand/7/new.md", 5000, true},
	} {
		b.Run(bc.name, func(b *testing.B) {
			s, previous, tree := push(b, bc.pattern, bc.n, bc.added)
			if bc.scratch {
				previous = plumbing.ZeroHash
			}
			s.reads = 0
			for b.Loop() {
				if _, err := NewBuilder().Update(s, previous, tree); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(s.reads)/float64(b.N), "reads/op")
		})
	}
}
