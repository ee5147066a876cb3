package shelf

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

var (
	rejection = regexp.MustCompile(`(?m)^!\t.*\t\[(?:remote )?rejected\] \((.*)\)$`)
	keptAs    = regexp.MustCompile(`^conflict: .* kept at refs/gitshelf/kept/([0-9a-f-]+)$`)
)

// refused is a push that did not go through.
type refused struct {
	// reason is the server's, or "" when it gave none for the ref.
	reason string
	// said is all that git printed, with the server's fix.
	said string
}

func (r *refused) Error() string {
	if r.said == "" {
		return "the push failed: " + r.reason
	}
	return "the push failed:\n" + r.said
}

// conflictItem returns the attention item of a push that err refused as a conflict, or "".
func conflictItem(err error) string {
	if r, ok := errors.AsType[*refused](err); ok {
		if match := keptAs.FindStringSubmatch(r.reason); match != nil {
			return match[1]
		}
	}
	return ""
}

// push returns what the server said.
func (c *checkout) push(ctx context.Context, refspec string, flags ...string) (said string, err error) {
	var stderr strings.Builder
	status, err := c.WatchedBy(&stderr).Once(ctx, slices.Concat([]string{"push", "--porcelain", "--no-follow-tags"}, flags, []string{"--", c.remote, refspec}))
	if failed, ok := errors.AsType[*worktree.Failure](err); ok {
		r := &refused{said: failed.Said}
		if match := rejection.FindStringSubmatch(status); match != nil {
			r.reason = match[1]
		}
		return "", r
	}
	var remote strings.Builder
	for line := range strings.Lines(stderr.String()) {
		if words, ok := strings.CutPrefix(line, "remote: gitshelf: "); ok {
			remote.WriteString(strings.TrimSpace(words) + "\n")
		}
	}
	return remote.String(), err
}

// reasonOf is a failed push's cause without the server's fix, which is written
// for commits that the user made.
func reasonOf(err error) string {
	r, ok := errors.AsType[*refused](err)
	switch {
	case !ok:
		return err.Error()
	case r.reason != "":
		return r.reason
	}
	return r.said
}

// pushMade pushes a commit that sync made from one that the server has already checked for a rewrite.
func (c *checkout) pushMade(ctx context.Context, commit string, flags ...string) error {
	said, err := c.push(ctx, commit+":"+mainRef, append(flags, declareRewrite("", commit))...)
	c.relay(said)
	return err
}

func declareRewrite(replaced, pushed string) string {
	return "--push-option=" + wire.Rewrite(replaced, pushed)
}

// rewritten returns the landed commit that main was amended, squashed or reset away from, or "".
// Without a reflog, that is not known.
func (c *checkout) rewritten(ctx context.Context) (replaced string, known bool) {
	replaced, err := c.Line(ctx, shelfclone.RewrittenCommand)
	return replaced, err == nil
}
