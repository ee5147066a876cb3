package linediff

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// Region is a run of lines in a merge of their changes into our text.
type Region struct {
	// Ours is what our text has there.
	Ours []string
	// Theirs has their changes as well, which replace ours where both changed
	// the same lines. Both has the two sides' lines there, ours first.
	Theirs, Both []string
	// Conflict says that someone must choose one of the three. Otherwise the
	// merge takes Theirs.
	Conflict bool
}

// edit replaces the base's lines from start up to end.
type edit struct {
	start, end int
	lines      []string
	theirs     bool
}

// Regions merges two texts that come from base. As in git, changes conflict when
// no unchanged line lies between them.
func Regions(base, ours, theirs string) (regions []Region) {
	lines := Split(base)
	edits := append(editsOf(lines, Split(ours), false), editsOf(lines, Split(theirs), true)...)
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	unchanged := func(lines []string) {
		if len(lines) > 0 {
			regions = append(regions, Region{Ours: lines, Theirs: lines, Both: lines})
		}
	}
	at := 0
	for _, touching := range groups(edits, func(a, b edit) bool { return b.start <= a.end }) {
		start, end := span(touching)
		unchanged(lines[at:start])
		regions = append(regions, regionOf(lines, touching))
		at = end
	}
	unchanged(lines[at:])
	return regions
}

func editsOf(base, side []string, theirs bool) (edits []edit) {
	var start, from int
	for to, end := range append(Match(base, side), len(base)) {
		if end == New {
			continue
		}
		if start < end || from < to {
			edits = append(edits, edit{start: start, end: end, lines: side[from:to], theirs: theirs})
		}
		start, from = end+1, to+1
	}
	return edits
}

// groups splits sorted edits into runs in which each is linked to the earlier one that reaches furthest.
func groups(edits []edit, linked func(earlier, later edit) bool) (runs [][]edit) {
	var furthest edit
	for i, e := range edits {
		if i == 0 || !linked(furthest, e) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], e)
		if e.end >= furthest.end {
			furthest = e
		}
	}
	return runs
}

func span(edits []edit) (start, end int) {
	return edits[0].start, slices.MaxFunc(edits, func(a, b edit) int { return a.end - b.end }).end
}

// collide reports whether two edits that touch cannot both be made: they change
// the same line, insert at the same place, or would bring the same line twice.
func collide(earlier, later edit) bool {
	if later.start < earlier.end || earlier.start == later.end {
		return true
	}
	brought := map[string]bool{}
	for _, line := range earlier.lines {
		brought[line] = HasWords(line)
	}
	return slices.ContainsFunc(later.lines, func(line string) bool { return brought[line] })
}

func regionOf(base []string, touching []edit) Region {
	var r Region
	var weChanged, theyChanged bool
	for _, colliding := range groups(touching, collide) {
		ours, theirs := sideOf(base, colliding, false), sideOf(base, colliding, true)
		r.Ours = append(r.Ours, ours.text...)
		r.Both = append(r.Both, union(ours.brought, theirs.brought)...)
		if theirs.changed {
			r.Theirs = append(r.Theirs, theirs.text...)
		} else {
			r.Theirs = append(r.Theirs, ours.text...)
		}
		weChanged, theyChanged = weChanged || ours.changed, theyChanged || theirs.changed
	}
	r.Conflict = weChanged && theyChanged && !slices.Equal(r.Ours, r.Theirs)
	return r
}

// side is what one side made of the lines that some edits span.
type side struct {
	// brought is text without the lines that come from the base.
	text, brought []string
	changed       bool
}

func sideOf(base []string, edits []edit, theirs bool) (s side) {
	at, end := span(edits)
	for _, e := range edits {
		if e.theirs == theirs {
			s.text = append(append(s.text, base[at:e.start]...), e.lines...)
			s.brought = append(s.brought, e.lines...)
			s.changed, at = true, e.end
		}
	}
	s.text = append(s.text, base[at:end]...)
	return s
}

// union is our lines and then theirs. What theirs start with is left out if we
// have it too, and an end that both share comes once.
func union(ours, theirs []string) []string {
	if !slices.Contains(Match(theirs, ours), New) {
		return theirs
	}
	tail := sharedTail(ours, theirs)
	ours = ours[:len(ours)-tail]
	known := 0
	for i, match := range Match(ours, theirs[:len(theirs)-tail]) {
		if match == New {
			break
		}
		if HasWords(theirs[i]) {
			known = i + 1
		}
	}
	return slices.Concat(ours, theirs[known:])
}

// sharedHead counts the lines that a and b start with, up to the last that has
// words. Blank lines and fences next to a difference belong to each side.
func sharedHead(a, b []string) (count int) {
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if HasWords(a[i]) {
			count = i + 1
		}
	}
	return count
}

// sharedTail is sharedHead from the other end.
func sharedTail(a, b []string) (count int) {
	for n := 1; n <= min(len(a), len(b)) && a[len(a)-n] == b[len(b)-n]; n++ {
		if HasWords(a[len(a)-n]) {
			count = n
		}
	}
	return count
}

// HasWords reports whether a line says something, unlike a blank line, a rule or a fence.
func HasWords(line string) bool {
	return strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
}

// Settle returns the merged text, with what choose gives for each conflict.
func Settle(regions []Region, choose func(Region) []string) string {
	var lines []string
	for _, region := range regions {
		if region.Conflict {
			lines = append(lines, choose(region)...)
		} else {
			lines = append(lines, region.Theirs...)
		}
	}
	// A side's last line may have no ending, and need not be the last any more.
	ending := endingOf(lines)
	var text strings.Builder
	for i, line := range lines {
		text.WriteString(line)
		if i < len(lines)-1 && !strings.HasSuffix(line, "\n") {
			text.WriteString(ending)
		}
	}
	return text.String()
}

// Marked is a conflict between markers that bear the names of the two sides.
func (r Region) Marked(ours, theirs string) []string {
	head := sharedHead(r.Ours, r.Theirs)
	tail := sharedTail(r.Ours[head:], r.Theirs[head:])
	ending := endingOf(slices.Concat(r.Ours, r.Theirs))
	return slices.Concat(
		r.Ours[:head],
		[]string{"<<<<<<< " + ours + ending},
		r.Ours[head:len(r.Ours)-tail],
		[]string{MiddleMark + ending},
		r.Theirs[head:len(r.Theirs)-tail],
		[]string{">>>>>>> " + theirs + ending},
		r.Ours[len(r.Ours)-tail:],
	)
}

func endingOf(lines []string) string {
	if len(lines) > 0 && strings.HasSuffix(lines[0], "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// The lines that Merge puts around a conflict.
const (
	OursMark   = "<<<<<<< yours"
	MiddleMark = "======="
	TheirsMark = ">>>>>>> theirs"
)

// Merge returns base with the changes of both sides. Where they differ it keeps
// both, between marks.
func Merge(base, ours, theirs string) string {
	common, mine, other := Split(base), Split(ours), Split(theirs)
	inMine, inOther := append(Match(mine, common), len(mine)), append(Match(other, common), len(other))
	var out strings.Builder
	var from, fromMine, fromOther int
	for at := range len(common) + 1 {
		if inMine[at] == New || inOther[at] == New {
			continue
		}
		out.WriteString(settle(common[from:at], mine[fromMine:inMine[at]], other[fromOther:inOther[at]]))
		if at < len(common) {
			out.WriteString(common[at])
		}
		from, fromMine, fromOther = at+1, inMine[at]+1, inOther[at]+1
	}
	return out.String()
}

func settle(base, ours, theirs []string) string {
	switch {
	case slices.Equal(base, ours):
		return strings.Join(theirs, "")
	case slices.Equal(base, theirs) || slices.Equal(ours, theirs):
		return strings.Join(ours, "")
	}
	return OursMark + "\n" + ended(ours) + MiddleMark + "\n" + ended(theirs) + TheirsMark + "\n"
}

func ended(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.TrimSuffix(strings.Join(lines, ""), "\n") + "\n"
}
