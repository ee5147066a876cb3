package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the fix for a name that is none of known, which is not
// empty: the nearest, and then all of them.
func Suggest(name string, known []string) string {
	name = strings.ToLower(fmt.Sprintf("%.100s", name))
	distance := func(other string) int { return levenshtein.ComputeDistance(name, strings.ToLower(other)) }
	nearest := slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	if len(known) == 1 {
		return fmt.Sprintf("did you mean %s?", nearest)
	}
	return fmt.Sprintf("did you mean %s? The choices are %s", nearest, strings.Join(known, ", "))
}
