package linediff_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/repo/linediff"
)

// Both ways of matching get texts with few and with many distinct lines.
func TestMatch_pairsEqualLinesInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 60 {
		size, distinct := []int{5, 60, 1500}[round%3], []int{4, 100_000}[round%2]
		line := func() string { return fmt.Sprintln(random.IntN(distinct)) }
		var before, after []string
		untouched := 0
		for range size {
			before = append(before, line())
			switch random.IntN(20) {
			case 0:
			case 1:
				after = append(after, line(), line())
			default:
				after, untouched = append(after, before[len(before)-1]), untouched+1
			}
		}
		last, matched := -1, 0
		for to, from := range linediff.Match(before, after) {
			if from == linediff.New {
				continue
			}
			if from <= last || before[from] != after[to] {
				t.Fatalf("round %d: line %d matches %d, after %d", round, to, from, last)
			}
			last, matched = from, matched+1
		}
		if matched < untouched && (size < 400 || distinct > size) {
			t.Errorf("round %d: matched %d of %d untouched lines", round, matched, untouched)
		}
	}
}

func TestHunks(t *testing.T) {
	middle := strings.Repeat("same\n", 7)
	hunks := linediff.Hunks("Retry three times.\n"+middle+"end\r\nlast\n", "Retry thrice times.\n"+middle+"end\nlast")
	changed := slices.DeleteFunc(slices.Concat(hunks...), func(l linediff.Line) bool { return l.Kind == linediff.Kept })
	want := linediff.Hunk{
		{Kind: linediff.Removed, Old: 1, Lead: "Retry ", Changed: "three", Tail: " times."},
		{Kind: linediff.Added, New: 1, Lead: "Retry ", Changed: "thrice", Tail: " times."},
		{Kind: linediff.Removed, Old: 9, Lead: "end", Note: "CRLF"},
		{Kind: linediff.Removed, Old: 10, Lead: "last"},
		{Kind: linediff.Added, New: 9, Lead: "end"},
		{Kind: linediff.Added, New: 10, Lead: "last", Note: "no newline at the end"},
	}
	if len(hunks) != 2 || len(hunks[0]) != 5 || !reflect.DeepEqual(changed, want) {
		t.Errorf("got %+v", hunks)
	}
	if hunks := linediff.Hunks(middle, middle); hunks != nil {
		t.Errorf("equal texts differ by %+v", hunks)
	}
}

func TestMerge(t *testing.T) {
	got := linediff.Merge("a\nb\nc\nd\ne\nf\ng", "A\nb\nc\nd\nE\nf\nmine", "a\nb\nd\nE\nf\nother\n")
	if want := "A\nb\nd\nE\nf\n<<<<<<< yours\nmine\n=======\nother\n>>>>>>> theirs\n"; got != want {
		t.Errorf("got %q", got)
	}
}
