package lfspointer

import (
	"slices"
	"strings"
)

// IsOn reads a setting or a variable that is true or false, as git-lfs does.
func IsOn(value string) bool {
	return slices.Contains([]string{"true", "1", "on", "yes", "t"}, strings.ToLower(value))
}
