package policy

import (
	"fmt"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// maxPickedLandings keeps a fix readable. A pull brings back any number.
const maxPickedLandings = 50

// Rewrite is a push that was made by amending, squashing or resetting commits that main has.
type Rewrite struct {
	// Replaced is the commit that the pusher had before.
	Replaced odb.ID
	// Paths are those for which it matters whether the push follows Replaced or is merged with it.
	Paths []string
	// Lost are other writers' landings that the pusher had and seems to have reset away, oldest first.
	Lost []odb.ID
	// OnlyLost says that the push leaves out nothing else.
	OnlyLost bool
	// Resembles is set when the push may as well come from another clone. It is
	// a commit that only a clone which did rewrite has had.
	Resembles odb.ID
}

// RefuseRewrittenCommits explains a rewrite whose meaning is not plain. Its fix makes the same files
// a commit on top of the replaced one, which says in history what is to be undone.
func (j Judge) RefuseRewrittenCommits(r Rewrite) error {
	const takeBack = "git pull --no-rebase --no-verify --no-edit origin main"
	var risk string
	if len(r.Paths) > 0 {
		risk = "; a merge could undo what you meant for " + listPaths(r.Paths)
	}
	rewrites := "rewrites"
	if !r.Resembles.IsZero() {
		rewrites = "looks as if it rewrites"
	}
	refused := refusal.New(gitshelf.ErrRefused, "main is append-only, and this push %s %s, which has landed%s",
		rewrites, short(r.Replaced), risk).Paths(r.Paths...)
	onTop := "git reset --soft " + r.Replaced.String()
	if r.OnlyLost || len(r.Lost) > maxPickedLandings {
		return j.fix(refused, "take back what others landed (to undo that too, run instead "+onTop+" and commit)",
			takeBack, pushTo(MainRef))
	}
	advice := "commit your version on top of it (if you meant to undo nothing, run instead " + takeBack + ")"
	commands := []string{"git fetch origin", onTop}
	if len(r.Lost) > 0 {
		ids := make([]string, len(r.Lost))
		for i, id := range r.Lost {
			ids[i] = id.String()
		}
		advice += "; the cherry-pick keeps what others landed, so leave it out to undo that too"
		commands = append(commands, "git cherry-pick --no-commit -m 1 "+strings.Join(ids, " "))
	}
	commands = append(commands,
		// The pushed manifests may be older than the replaced commit's, which would look like one more rewrite.
		"git restore --source "+r.Replaced.String()+" --staged --worktree -- ':(glob)**/MANIFEST.md'",
		"git commit --allow-empty -m 'Correct earlier commits'")
	if !r.Resembles.IsZero() {
		// In a clone that never had the commit, that reset would delete its writer's files.
		advice += "; a clone that never had that commit only pulls"
		commands = []string{fmt.Sprintf(`if test -n "$(git rev-list $(git rev-list --walk-reflogs -500 HEAD) | grep %s)"; then %s; else %s; fi`,
			r.Resembles, strings.Join(commands, " && "), takeBack)}
	}
	return j.fix(refused, advice, append(commands, pushTo(MainRef))...)
}
