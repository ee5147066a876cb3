package mount

import (
	"regexp"
	"strings"
)

// changeFolders are where forges keep pull requests: GitHub's and Gitea's, and GitLab's.
var changeFolders = []string{"refs/pull/", "refs/merge-requests/"}

var changeRef = regexp.MustCompile(`^refs/(pull|merge-requests)/([0-9]{1,10}|\*)/(head|merge)$`)

// ChangeRef returns the full name of a pull request's ref, such as pull/7/head, and ""
// for any other name. The number may be *. A cache has such a ref only once it is asked for.
func ChangeRef(name string) string {
	if ref := "refs/" + strings.TrimPrefix(name, "refs/"); changeRef.MatchString(ref) {
		return ref
	}
	return ""
}

// ChangeHeads returns a pattern for the heads of all pull requests, for each kind of forge.
func ChangeHeads() (patterns []string) {
	for _, folder := range changeFolders {
		patterns = append(patterns, folder+"*/head")
	}
	return patterns
}
