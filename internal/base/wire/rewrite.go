package wire

import "strings"

// RewriteOption starts the push option by which a clone says what it has rewritten. LANDED..PUSHED
// follows: the commit PUSHED takes the place of LANDED, which main has. LANDED is empty when the
// clone knows that it has rewritten nothing.
const RewriteOption = "gitshelf.rewrite="

// Rewrite makes that option.
func Rewrite(landed, pushed string) string { return RewriteOption + landed + ".." + pushed }

// ParseRewrite reads that option.
func ParseRewrite(option string) (landed, pushed string, ok bool) {
	commits, ok := strings.CutPrefix(option, RewriteOption)
	if !ok {
		return "", "", false
	}
	return strings.Cut(commits, "..")
}
