package linediff

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain seeds the property test, unless -rapid.seed is given.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func sides(base, ours, theirs string) [3]string {
	regions := Regions(base, ours, theirs)
	return [3]string{
		Settle(regions, func(r Region) []string { return r.Ours }),
		Settle(regions, func(r Region) []string { return r.Theirs }),
		Settle(regions, func(r Region) []string { return r.Both }),
	}
}

func TestRegions_giveEachSide(t *testing.T) {
	// A space stands for a line ending. The last three are the results of ours, theirs and both.
	for name, c := range map[string][6]string{
		"the same line":           {"a b c d ", "A b c d e ", "α b C d ", "A b C d e ", "α b C d e ", "A α b C d e "},
		"both append":             {"a ", "a m ", "a k ", "a m ", "a k ", "a m k "},
		"neighbours":              {"a b ", "a B ", "A b ", "a B ", "A B ", "A B "},
		"next to a removed line":  {"a wrong ", "a ", "a wrong k ", "a ", "a k ", "a k "},
		"no last line ending":     {"a", "a m", "a k", "a m", "a k", "a m k"},
		"a shared start and end":  {"", "title  m end ", "title  k end ", "title  m end ", "title  k end ", "title  m  k end "},
		"fences stay with a side": {"", "``` m ``` ", "``` k ``` ", "``` m ``` ", "``` k ``` ", "``` m ``` ``` k ``` "},
		"a line that both have":   {"a ", "a m x ", "a x k ", "a m x ", "a x k ", "a m x k "},
		"the same line, adjacent": {"a b ", "a b x ", "a B x ", "a b x ", "a B x ", "a B x "},
	} {
		for i := range c {
			c[i] = strings.ReplaceAll(c[i], " ", "\n")
		}
		if got := sides(c[0], c[1], c[2]); got != [3]string(c[3:]) {
			t.Errorf("%s: got %q, want %q", name, got, c[3:])
		}
	}
}

func TestRegions_loseNoLineUnlessItsSideLoses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var base []string
		for n := range rapid.IntRange(0, 8).Draw(t, "lines") {
			base = append(base, fmt.Sprintln("base", n))
		}
		edited := func(name string) (lines []string) {
			for n := range len(base) + 1 {
				if rapid.IntRange(0, 3).Draw(t, "insert") == 0 {
					lines = append(lines, fmt.Sprintln(name, n))
				}
				if n < len(base) && rapid.IntRange(0, 3).Draw(t, "remove") > 0 {
					lines = append(lines, base[n])
				}
			}
			return lines
		}
		ours, theirs := edited("ours"), edited("theirs")
		results := sides(strings.Join(base, ""), strings.Join(ours, ""), strings.Join(theirs, ""))
		for _, line := range slices.Concat(base, ours, theirs) {
			inBase, inOurs, inTheirs := slices.Contains(base, line), slices.Contains(ours, line), slices.Contains(theirs, line)
			check := func(result int, wanted bool) {
				if count := strings.Count(results[result], line); count > 1 || (count == 1) != wanted {
					t.Fatalf("result %d has %q %d times: %q", result, line, count, results[result])
				}
			}
			if inOurs != inBase || inOurs == inTheirs {
				check(0, inOurs)
			}
			if inTheirs != inBase || inOurs == inTheirs {
				check(1, inTheirs)
			}
			check(2, inOurs && inTheirs || !inBase)
		}
	})
}
