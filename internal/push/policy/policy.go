// Package policy holds the rules that a push must meet, and the words with
// which it is refused.
//
// The reader of a refusal is usually a model that has only git's output. Each
// fix is therefore a sentence followed by indented commands, which work as they
// stand from the top of the checkout.
package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/repo/attributes"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/purged"
)

// MainRef is the branch of a shelf that the server merges into.
const MainRef = "refs/heads/main"

// maxNamedPaths keeps a refusal readable. The next one names the rest.
const maxNamedPaths = 50

// Judge applies the rules to one push.
type Judge struct {
	Store   *odb.Store
	Limits  limits.Limits
	Caller  auth.Caller
	Project gitshelf.Project
	// Attributes reads the same store, and LFS the same project.
	Attributes *attributes.Reader
	LFS        *lfs.Inventory
	// NoCheckout says that the push came through the API, where git commands
	// would be no help.
	NoCheckout bool
	// Importing says that an admin is bringing in another repository's history.
	Importing bool
	// Past is what purges took out of the project.
	Past purged.Past
	// Pushed is the commit of the ref that is being judged, if it has one.
	Pushed odb.ID
}

// Range is commits that a ref is about to gain.
type Range struct {
	Ref string
	Tip *odb.Node
	// Commits has parents before their children.
	Commits []*odb.Node
}

// base is the latest commit that the range builds on, or nil. The pusher has it.
func (r Range) base() *odb.Node {
	within := make(map[odb.ID]bool, len(r.Commits))
	for _, commit := range r.Commits {
		within[commit.ID] = true
	}
	var latest *odb.Node
	for _, commit := range r.Commits {
		for _, parent := range commit.Parents {
			if !within[parent.ID] && (latest == nil || parent.IsNewerThan(latest)) {
				latest = parent
			}
		}
	}
	return latest
}

func (j Judge) isShelf() bool { return j.Project.Kind == gitshelf.KindShelf }

// fix completes a refusal with advice, and commands if the caller can run them.
func (j Judge) fix(d refusal.Draft, advice string, commands ...string) error {
	if j.Importing {
		return d.Fix("%s in the source, and import again", advice)
	}
	if j.NoCheckout || len(commands) == 0 {
		return d.Fix("%s", advice)
	}
	if !j.Pushed.IsZero() {
		// The commands work on HEAD, and the push may have been of another branch.
		commands = slices.Insert(commands, 0, fmt.Sprintf(`test "$(git rev-parse HEAD)" = %s || git switch --detach %[1]s`, j.Pushed))
	}
	return d.Fix("%s:\n  %s", advice, strings.Join(commands, "\n  "))
}

const pullMain = "git pull --no-rebase --no-edit origin main"

func pushTo(ref string) string {
	if ref == MainRef {
		ref = "main"
	}
	return "git push origin " + shell.Quote("HEAD:"+ref)
}

// redo returns commands that make the range one commit, changed by steps.
func (r Range) redo(steps ...string) []string { return r.redoAs("-C "+r.Tip.ID.String(), steps...) }

// redoAs is redo with the options of git commit that give the message.
func (r Range) redoAs(message string, steps ...string) []string {
	// Deleting HEAD would do on a branch, but a detached one takes the repository with it.
	unwind := "git checkout -q --orphan redo-" + short(r.Tip.ID)
	if base := r.base(); base != nil {
		unwind = "git reset --soft " + base.ID.String()
	}
	return slices.Concat([]string{unwind}, steps, []string{"git commit --allow-empty " + message, pushTo(r.Ref)})
}

// leaveOut is a step of redo. The files stay in the working tree.
func leaveOut(paths []string) string { return "git reset -q -- " + pathspecs(paths) }

// short is for prose. A command takes the whole id, which no ref can shadow.
func short(id odb.ID) string { return id.String()[:12] }

func pathspecs(paths []string) string {
	words := make([]string, 0, len(paths))
	for _, path := range paths[:min(len(paths), maxNamedPaths)] {
		if strings.ContainsAny(path, `*?[\`) || strings.HasPrefix(path, ":") {
			path = ":(literal)" + path
		}
		words = append(words, shell.Quote(path))
	}
	return strings.Join(words, " ")
}

// listPaths names paths in a sentence. Quoting keeps each on the line.
func listPaths(paths []string) string {
	const most = 10
	words := make([]string, 0, most)
	for _, path := range paths[:min(len(paths), most)] {
		words = append(words, fmt.Sprintf("%.300q", path))
	}
	list := strings.Join(words, ", ")
	if len(paths) > most {
		list += " and more"
	}
	return list
}

// offenders collects distinct paths, up to the number that a refusal names.
type offenders []string

func (o *offenders) add(path string) {
	if len(*o) < maxNamedPaths && !slices.Contains(*o, path) {
		*o = append(*o, path)
	}
}
