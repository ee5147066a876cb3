package linediff

import (
	"slices"
	"strings"
)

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
