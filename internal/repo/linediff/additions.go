package linediff

import (
	"slices"
	"strings"
)

// JoinAdditions merges two texts that only add lines to base, and reports false if either does more.
// Where both add at one place, our lines come first. Line endings are no difference: their lines get ours.
func JoinAdditions(base, ours, theirs string) (string, bool) {
	common, mine, other := Bare(base), Bare(ours), Bare(theirs)
	inMine, inOther := append(Match(mine, common), len(mine)), append(Match(other, common), len(other))
	if slices.Contains(inMine, New) || slices.Contains(inOther, New) {
		return "", false
	}
	written := Split(ours)
	ending := endingOf(written)
	if !strings.Contains(ours, "\n") {
		ending = endingOf(Split(theirs))
	}
	if last := len(written) - 1; last >= 0 && !strings.HasSuffix(ours, "\n") {
		written[last] += ending
	}
	var text strings.Builder
	var fromMine, fromOther int
	for at := range inMine {
		toMine, toOther := inMine[at], inOther[at]
		text.WriteString(strings.Join(written[fromMine:toMine], ""))
		for _, line := range notAmong(mine[fromMine:toMine], other[fromOther:toOther]) {
			text.WriteString(line + ending)
		}
		if at < len(common) {
			text.WriteString(written[toMine])
		}
		fromMine, fromOther = toMine+1, toOther+1
	}
	if !strings.HasSuffix(ours, "\n") && !strings.HasSuffix(theirs, "\n") {
		return strings.TrimSuffix(text.String(), ending), true
	}
	return text.String(), true
}

// notAmong returns what theirs add to ours. A start that they share, such as a heading, comes once.
// An end that they share comes twice, since it belongs to each side's own passage.
func notAmong(ours, theirs []string) []string {
	if strings.Contains("\n"+strings.Join(ours, "\n")+"\n", "\n"+strings.Join(theirs, "\n")+"\n") {
		return nil
	}
	return theirs[sharedHead(ours, theirs):]
}

// Bare returns the lines of a text without their endings.
func Bare(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}
