package attention

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// agent is one writer of the model, with its checkout.
type agent struct {
	terminal
	model *model
	name  string
	// isStock marks a clone that gitshelf never set up. The server sees an amend in it, but no reset.
	isStock bool
	// lines are those of HEAD, and shared those that it last pushed or pulled.
	lines, shared places
	meant         intent
}

// startFrom forgets what the agent meant, since main has taken it.
func (a *agent) startFrom(shared places, seen int) {
	a.shared, a.meant = shared, newIntent(a.name, seen)
}

// wishes returns what the agent means, with the net effect of its changes.
func (a *agent) wishes() intent {
	clear(a.meant.wants)
	for _, line := range a.shared.differing(a.lines) {
		if a.shared.has(line) != a.lines.has(line) {
			a.meant.wants[line] = a.lines.has(line)
		}
	}
	return a.meant
}

func (a *agent) did(what string, details ...string) { a.model.record(a.name, what, details...) }

func (a *agent) act() {
	actions := []func(){a.commit, a.commit, a.commit, a.commit, a.amend, a.amend, a.send, a.send, a.send, a.pull, a.pull}
	if !a.isStock {
		actions = append(actions, a.squash, a.squash, a.reset, a.revert, a.pullAndSquash)
	}
	pick(a.model.rng, actions)()
}

// changed notes what the agent's own command did to HEAD.
func (a *agent) changed() {
	before := a.lines
	a.lines = a.placesAt("HEAD")
	a.meant.note(before, a.lines)
}

func (a *agent) commit() {
	a.edit()
	a.Commit(fmt.Sprint("Step ", a.model.step))
	a.changed()
	if a.model.rng.IntN(2) == 0 {
		a.send()
	}
}

func (a *agent) amend() {
	a.edit()
	a.did("amend")
	args := []string{"commit", "--quiet", "--amend", "--allow-empty", "--no-edit"}
	if a.isMerge("HEAD") {
		args = append(args, "--reset-author") // a landing may be another person's
	}
	a.Git("add", "--all")
	a.Git(args...)
	a.changed()
	if a.isStock {
		a.send() // nothing in that clone keeps a pull from undoing the amend
	}
}

func (a *agent) isMerge(commit string) bool {
	_, err := a.Try("rev-parse", "--quiet", "--verify", commit+"^2")
	return err == nil
}

func (a *agent) squash() {
	base := fmt.Sprint("HEAD~", 1+a.model.rng.IntN(3))
	if _, err := a.Try("cat-file", "-e", base+":memory/README.md"); err != nil {
		return
	}
	a.did("squash", base)
	a.Git("reset", "--quiet", "--soft", base)
	a.Commit(fmt.Sprint("Squash at step ", a.model.step))
}

func (a *agent) pullAndSquash() {
	a.pull()
	a.squash()
}

// reset drops the last commit. If that is the agent's own, it means to undo it.
func (a *agent) reset() {
	lander, isLanding := a.model.landedBy[a.Git("rev-parse", "HEAD")]
	switch {
	case isLanding && lander != a.name && len(a.shared.differing(a.lines)) == 0:
		a.resetPastAnother()
	case lander == a.name || !a.isMerge("HEAD") && a.Git("log", "-1", "--format=%P") != "":
		a.did("reset")
		a.Git("reset", "--quiet", "--hard", "HEAD~")
		a.changed()
	}
}

// resetPastAnother drops another writer's landing from the checkout, and means nothing by it.
func (a *agent) resetPastAnother() {
	a.did("reset past another's landing")
	a.Git("reset", "--quiet", "--hard", "HEAD~")
	a.lines = a.placesAt("HEAD")
	a.startFrom(a.lines, 0)
	a.edit()
	a.Commit(fmt.Sprint("Step ", a.model.step))
	a.changed()
	output, err := a.Try("push")
	if err == nil {
		a.landed()
		return
	}
	a.model.observe(a.wishes(), false)
	if strings.Contains(output, "rewrites") {
		a.pullWith("--no-rebase", "--no-verify")
	}
	a.send()
}

func (a *agent) revert() {
	commit := fmt.Sprint("HEAD~", a.model.rng.IntN(3))
	if _, err := a.Try("rev-parse", "--verify", commit+"~2"); err != nil {
		return
	}
	a.did("revert", commit)
	if _, err := a.Try("revert", "--no-edit", "-m", "1", commit); err != nil {
		a.conflicts()
		a.Git("reset", "--quiet", "--hard")
	}
	a.changed()
}

// conflicts lists the unmerged files, of which none may be a manifest.
func (a *agent) conflicts() []string {
	paths := strings.Fields(a.Git("diff", "--name-only", "--diff-filter=U"))
	if !a.isStock && slices.ContainsFunc(paths, func(name string) bool { return path.Base(name) == "MANIFEST.md" }) {
		a.t.Fatalf("step %d: %s has a conflict in a manifest: %q", a.model.step, a.name, paths)
	}
	return paths
}

func (a *agent) pull() {
	if settled := a.pullWith(pick(a.model.rng, []string{"--rebase", "--no-rebase"})); settled {
		a.send()
	}
}

// pullWith reports whether the agent had to settle a conflict. It gives up a rebase that has one.
func (a *agent) pullWith(flags ...string) (settled bool) {
	a.did("pull", flags...)
	output, err := a.Try(append([]string{"pull", "--no-edit"}, flags...)...)
	switch {
	case err == nil:
		pulled := a.placesAt("HEAD")
		// A pull that only moves forward takes back what a bare reset dropped, as anyone would expect.
		a.model.check("the checkout of "+a.name, a.model.main, pulled, a.wishes(), !strings.Contains(output, "Fast-forward"))
		a.lines = pulled
	case strings.Contains(output, "would undo"):
		a.did("pull is refused")
		_, _ = a.Try("merge", "--abort") // only a merge has begun
		return false
	case !strings.Contains(output, "CONFLICT"):
		a.t.Fatalf("step %d: the pull of %s failed:\n%s", a.model.step, a.name, output)
	case flags[0] == "--rebase":
		a.conflicts()
		a.Git("rebase", "--abort")
		return false
	default:
		a.settle()
		settled = true
	}
	a.shared, a.meant.seen = a.model.main, a.model.step
	return settled
}

// settle keeps both sides of a pull's conflict, and means whatever that leaves in the files.
func (a *agent) settle() {
	paths := a.conflicts()
	a.did("settle", paths...)
	for _, name := range paths {
		if slices.Contains(a.documents(), name) {
			a.Write(name, withoutMarkers(a.Read(name)))
		}
	}
	a.Commit("Settle")
	a.lines = a.placesAt("HEAD")
	a.meant.note(a.model.main, a.lines)
}

var onTop = regexp.MustCompile(`git reset --soft ([0-9a-f]{40})`)

// send pushes or syncs, until the agent's work has landed or is a person's to decide.
func (a *agent) send() {
	command := []string{"git", "push"}
	if !a.isStock && a.model.rng.IntN(2) == 0 {
		command = []string{helper, "sync"}
	}
	a.sendWith(command...)
}

func (a *agent) sendWith(command ...string) {
	a.did(command[1])
	output, err := a.try(command[0], command[1:]...)
	item := regexp.MustCompile(`(?:attention item |refs/gitshelf/kept/)([0-9a-f-]{36})`).FindStringSubmatch(output)
	if err == nil && item == nil {
		a.landed()
	} else {
		a.model.observe(a.wishes(), false)
	}
	switch {
	case err == nil && command[0] == helper:
		if item != nil {
			a.did("set aside", item[1])
			a.model.open = append(a.model.open, conflict{item[1], a.meant})
		}
		a.atMain()
	case err == nil:
	case item != nil:
		a.afterConflict(item[1])
	case onTop.MatchString(output):
		a.did("commit on top, as the refusal says")
		a.Shell("git fetch -q", onTop.FindString(output), "git commit -q --allow-empty -m Correct")
		a.sendWith(command...)
	case strings.Contains(output, "merely behind") && len(a.wishes().wants) == 0:
		a.pullWith("--ff-only")
	default:
		a.t.Fatalf("step %d: %s was refused:\n%s", a.model.step, a.name, output)
	}
}

func (a *agent) landed() {
	a.model.observe(a.wishes(), true)
	a.startFrom(a.lines, a.meant.seen)
}

// atMain checks that the checkout has come to main.
func (a *agent) atMain() {
	expect.Equal(a.t, "the commit of "+a.name, a.Git("rev-parse", "HEAD"), a.model.tip)
	a.lines = a.model.main
	a.startFrom(a.lines, a.model.step)
}

// afterConflict takes one of the three ways out of a push that conflicted.
func (a *agent) afterConflict(item string) {
	switch way := a.model.rng.IntN(4); {
	case way == 0:
		a.model.decide(conflict{item, a.wishes()})
		a.Git("pull", "--quiet", "--no-rebase", "--ff-only")
		a.atMain()
	case way == 1 || a.isStock:
		a.pullWith("--no-rebase", "--no-verify")
		a.send()
	default:
		a.sendWith(helper, "sync")
	}
}

func (a *agent) documents() (names []string) {
	for _, name := range expect.Value(filepath.Glob(filepath.Join(a.Dir, "memory", "doc-*")))(a.t) {
		names = append(names, "memory/"+filepath.Base(name))
	}
	return names
}

// edit makes one random change to the files.
func (a *agent) edit() {
	rng, documents := a.model.rng, a.documents()
	kind := pick(rng, []string{
		"add a file", "add a file", "insert", "insert", "replace", "replace", "remove a line", "remove a line",
		"delete a file", "rename", "move a line", "gather",
	})
	if kind == "add a file" || len(documents) < 3 {
		name := a.model.newPath()
		a.did("add a file", name)
		a.Write(name, a.model.newLines(4))
		return
	}
	rng.Shuffle(len(documents), func(i, j int) { documents[i], documents[j] = documents[j], documents[i] })
	name, second := documents[0], documents[1]
	lines := slices.Collect(strings.Lines(a.Read(name)))
	if len(lines) < 2 {
		kind = "insert"
	}
	at := rng.IntN(max(len(lines), 1))
	switch kind {
	case "insert":
		lines = slices.Insert(lines, at, a.model.newLines(1))
	case "replace":
		lines[at] = a.model.newLines(1)
	case "remove a line":
		lines = slices.Delete(lines, at, at+1)
	case "move a line":
		a.Write(second, a.Read(second)+lines[at])
		lines = slices.Delete(lines, at, at+1)
	case "gather":
		a.Write(second, a.Read(second)+a.Read(name))
		lines = nil
	case "rename":
		second = a.model.newPath()
		a.Write(second, a.Read(name))
		lines = nil
	case "delete a file":
		lines = nil
	}
	a.did(kind, name, fmt.Sprint("at ", at), "or to", second)
	if len(lines) > 0 {
		a.Write(name, strings.Join(lines, ""))
	} else if err := os.Remove(filepath.Join(a.Dir, name)); err != nil {
		a.t.Fatal(err)
	}
}
