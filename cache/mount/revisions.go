package mount

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
)

// Wanted is what a sandbox asks to check out. Each may be "".
type Wanted struct {
	Ref    string `json:"ref,omitempty"`
	Branch string `json:"branch,omitempty"`
	Review string `json:"review,omitempty"`
	Checkout
}

// Found holds the commits that a Wanted names, with "" for those that are absent.
type Found struct {
	// Head is the tip of the default branch.
	Head string
	// Start is where the run's branch begins.
	Start string
	// Follows is the upstream branch that Start is the tip of, or "" when it
	// came from a tag or a commit.
	Follows string
	// Change is the ChangeRef that Start is the tip of, or "".
	Change string
	Review string
}

// Resolve looks w up. A branch wins over a tag of the same name.
func (m Mount) Resolve(ctx context.Context, w Wanted) (Found, error) {
	const heads = "refs/heads/"
	branch, tag := w.Ref, w.Ref
	if name, ok := strings.CutPrefix(w.Ref, heads); ok {
		branch, tag = name, ""
	} else if name, ok := strings.CutPrefix(w.Ref, "refs/tags/"); ok {
		branch, tag = "", name
	}
	refs, err := m.refs(ctx, under(heads, w.Branch), under(heads, branch), under("refs/tags/", tag), under("", ChangeRef(w.Ref)))
	if err != nil {
		return Found{}, err
	}
	ids, err := m.commits(ctx, "HEAD", refs[0], refs[1], refs[2], ObjectID(w.Ref), ObjectID(w.Review), refs[3])
	if err != nil {
		return Found{}, err
	}
	found := Found{Head: ids[0], Review: ids[5]}
	switch continued, ofBranch, ofTag, ofID, ofChange := ids[1], ids[2], ids[3], ids[4], ids[6]; {
	case continued != "":
		found.Start, found.Follows = continued, w.Branch
	case w.Ref == "" || w.Ref == "HEAD":
		found.Start, found.Follows = found.Head, m.DefaultBranch()
	case ofBranch != "":
		found.Start, found.Follows = ofBranch, branch
	case ofTag != "":
		found.Start = ofTag
	case ofChange != "":
		found.Start, found.Change = ofChange, ChangeRef(w.Ref)
	default:
		found.Start = ofID
	}
	return found, nil
}

// DefaultBranch returns the name of upstream's, or "".
func (m Mount) DefaultBranch() string {
	head, _ := os.ReadFile(m.Path("HEAD"))
	if branch, ok := strings.CutPrefix(string(head), "ref: refs/heads/"); ok {
		return strings.TrimSpace(branch)
	}
	return ""
}

// under returns "" for a name that no ref can have, or that git would read as a pattern.
func under(prefix, name string) string {
	if name == "" || strings.ContainsAny(name, "*?[\x00") {
		return ""
	}
	return prefix + name
}

// ObjectID returns a text that could be the start of an id in lower case, and "" for any other.
func ObjectID(text string) string {
	text = strings.ToLower(text)
	if len(text) < 4 || !isHex(text) {
		return ""
	}
	return text
}

// refs returns the id of the ref with exactly each name, or "". As a revision,
// the name of an absent ref could pass for the output of git describe.
func (m Mount) refs(ctx context.Context, names ...string) ([]string, error) {
	ids := make([]string, len(names))
	patterns := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
	if len(patterns) == 0 {
		return ids, nil
	}
	listing, err := git.Command{
		GitDir: m.Path(), Args: append([]string{"for-each-ref", "--format=%(objectname) %(refname)", "--"}, patterns...),
	}.Text(ctx)
	for line := range strings.SplitSeq(listing, "\n") {
		id, ref, _ := strings.Cut(line, " ")
		for i, name := range names {
			if name == ref {
				ids[i] = id
			}
		}
	}
	return ids, err
}

func (m Mount) commits(ctx context.Context, names ...string) ([]string, error) {
	var questions strings.Builder
	for _, name := range names {
		questions.WriteString(name + "^{commit}\n")
	}
	// A repository that GIT_DIR names is trusted, whoever owns it.
	answers, err := git.Command{
		GitDir: m.Path(), Args: []string{"cat-file", "--batch-check=%(objectname)"}, Stdin: strings.NewReader(questions.String()),
	}.Text(ctx)
	if err != nil {
		return nil, err
	}
	ids := strings.Split(answers, "\n")
	if len(ids) != len(names) {
		return nil, fmt.Errorf("git cat-file gave %d answers for %d names", len(ids), len(names))
	}
	for i, id := range ids {
		if !isHex(id) {
			ids[i] = ""
		}
	}
	return ids, nil
}
