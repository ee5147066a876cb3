package slot

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

const heads = "refs/heads/"

// pushing is one git push in a slot whose agent may push. It answers the "option",
// "list" and "push" of gitremote-helpers(7). git gets upstream's real refs and the real
// outcome, so it checks fast-forwards and leases, and prints the result, by itself.
type pushing struct {
	origin
	stdout, stderr io.Writer

	dryRun, atomic, leased, progress, quiet bool
	// listed has upstream's refs.
	listed map[string]bool
	// shown is the id that git was given for the run's branch upstream, or "".
	shown string
	// asked is set once git has asked for a push, and done is the one that was published.
	asked bool
	done  *update
}

// update is one ref that git wants to move.
type update struct {
	from, to string
	force    bool
	// source is zero for a deletion, and for what goes to no branch.
	source export.Source
	// refused says in a few words why it does not move, or is "".
	refused string
	// followed is the ref that the source's branch pulled before the push, or "".
	followed string
	pushed   export.Pushed
}

func (p *pushing) ref() string { return heads + p.spec.Branch }

func (p *pushing) option(text string) string {
	switch name, value, _ := strings.Cut(text, " "); name {
	case "dry-run":
		p.dryRun = value == "true"
	case "atomic":
		p.atomic = value == "true"
	case "progress":
		p.progress = value == "true"
	case "verbosity":
		p.quiet = value == "0"
	case "cas":
		// git has checked the lease, and the publisher overwrites nobody else's commit.
		p.leased = true
	case "force-if-includes":
	case "pushcert":
		if value != "if-asked" {
			return "unsupported"
		}
	default:
		return "unsupported"
	}
	return "ok"
}

func (p *pushing) list(ctx context.Context) error {
	p.refresh(ctx, p.stderr)
	listing, err := git.Command{GitDir: p.mount.Path(), Args: []string{"for-each-ref", "--format=%(objectname) %(refname)", heads, "refs/tags/"}}.Text(ctx)
	if err != nil {
		return err
	}
	var answer strings.Builder
	p.listed = map[string]bool{}
	for line := range strings.Lines(listing) {
		id, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		p.listed[ref] = true
		if ref == p.ref() {
			if id, err = p.asKnownHere(ctx, id); err != nil {
				return err
			}
			p.shown = id
		}
		if id != "" {
			fmt.Fprintln(&answer, id, ref)
		}
	}
	_, err = fmt.Fprintln(p.stdout, answer.String())
	return err
}

// asKnownHere returns the id to show for upstream's tip of the run's branch, or "". git
// would take a signed copy of the agent's own commit for someone else's work.
func (p *pushing) asKnownHere(ctx context.Context, tip string) (string, error) {
	if exists(p.unansweredFile()) {
		// The last push may have landed unseen, which only the publisher can tell.
		before, _ := callersGit(ctx, "rev-parse", "--quiet", "--verify", export.TrackingRef(p.spec.Branch))
		return before, nil
	}
	head, _ := callersGit(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	return export.StandIn(ctx, p.spec, p.declared, tip, head)
}

// unansweredFile exists from the start of a push until one is known to have worked.
func (p *pushing) unansweredFile() string {
	return filepath.Join(p.spec.CloneDir(p.declared), ".git", "gitshelf-pushing")
}

// push answers a batch of refspecs, of which at most one is published.
func (p *pushing) push(ctx context.Context, refspecs []string) error {
	p.asked = true
	var updates []*update
	for _, refspec := range refspecs {
		u, err := p.read(ctx, refspec)
		if err != nil {
			return err
		}
		updates = append(updates, u)
	}
	if chosen := p.choose(updates); chosen != nil {
		if err := p.publish(ctx, chosen); err != nil {
			chosen.refused = "the publisher declined"
			p.explain(p.forTheAgent(err, chosen.source))
		}
	}
	var report strings.Builder
	for _, u := range updates {
		report.WriteString(p.status(u))
	}
	_, err := fmt.Fprintln(p.stdout, report.String())
	return err
}

func (p *pushing) read(ctx context.Context, refspec string) (_ *update, err error) {
	// A ref's name has no colon, but a revision may.
	colon := strings.LastIndex(refspec, ":")
	if colon < 0 {
		return nil, fmt.Errorf("git asked to push %q, which is no refspec", refspec)
	}
	u := &update{to: refspec[colon+1:]}
	u.from, u.force = strings.CutPrefix(refspec[:colon], "+")
	if u.from == "" || !strings.HasPrefix(u.to, heads) {
		return u, nil
	}
	if u.source.Commit, err = callersGit(ctx, "rev-parse", "--verify", "--end-of-options", u.from+"^{commit}"); err != nil {
		return nil, err
	}
	name, _ := callersGit(ctx, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", u.from)
	if branch, ok := strings.CutPrefix(name, heads); ok {
		u.source.Branch = branch
		u.followed, _ = callersGit(ctx, "config", "--get", "branch."+branch+".merge")
	}
	if u.source.Dir, err = callersGit(ctx, "rev-parse", "--show-toplevel"); err != nil {
		return nil, err
	}
	u.source, err = export.Locate(ctx, p.spec, p.declared, u.source)
	return u, err
}

// choose returns the update to publish, or nil, and refuses the others. A local branch that
// is pushed under its own name goes to the run's. To name another destination is to mean it.
func (p *pushing) choose(updates []*update) (chosen *update) {
	branches := slices.DeleteFunc(slices.Clone(updates), func(u *update) bool { return u.source.Commit == "" })
	meant := export.Source{Dir: p.spec.BranchDir(p.declared), Branch: p.spec.Branch}
	for _, u := range branches {
		if u.to == p.ref() || len(branches) == 1 {
			meant = u.source
		}
		if u.to == p.ref() || len(branches) == 1 && u.to == heads+u.source.Branch && !p.forcesAnother(u) {
			chosen = u
		}
	}
	others := slices.DeleteFunc(slices.Clone(updates), func(u *update) bool { return u == chosen })
	if len(others) == 0 {
		return chosen
	}
	for _, u := range others {
		switch {
		case u.from == "":
			u.refused = "a sandbox deletes nothing"
		case !strings.HasPrefix(u.to, heads):
			u.refused = "a sandbox pushes only its branch"
		default:
			u.refused = "a sandbox moves only " + p.spec.Branch
		}
	}
	if chosen != nil && p.atomic {
		chosen.refused, chosen = "atomic push failed", nil
	}
	p.explain(refusal.New(gitshelf.ErrForbidden, "a sandbox can add commits to the branch %s of %s, and change no other ref", p.spec.Branch, p.url).
		Fix("publish your commits there, and nothing else:\n  %s --no-follow-tags", meant.PushCommand(p.spec.Branch)))
	return chosen
}

// forcesAnother reports a forced push to another of upstream's branches, as --mirror makes.
// That force is not meant for the run's branch, whose work it would drop.
func (p *pushing) forcesAnother(u *update) bool { return (u.force || p.leased) && p.listed[u.to] }

func (p *pushing) publish(ctx context.Context, u *update) (err error) {
	if !p.dryRun {
		_ = os.WriteFile(p.unansweredFile(), nil, 0o664) // A full disk is a reason to push, and none to refuse.
	}
	progress := &remoteLines{to: p.stderr, all: p.progress}
	push := export.Push{Force: u.force || p.leased, DryRun: p.dryRun, Source: u.source, Work: p.spec.Work}
	if u.pushed, err = export.AskToPush(ctx, p.spec, p.declared, push, progress); err != nil {
		return err
	}
	for _, note := range u.pushed.Notes {
		p.note("%s", note)
	}
	if p.dryRun {
		return nil
	}
	p.done = u
	// The push has happened, whatever comes of these.
	p.warn(export.Note(ctx, p.spec, u.pushed.Receipt))
	_ = os.Remove(p.unansweredFile())
	if u.pushed.New != "" && u.source.Branch != p.spec.Branch {
		p.warn(export.CatchUp(ctx, p.spec, u.pushed.Receipt))
	}
	p.adopt(ctx, p.notices())
	return nil
}

func (p *pushing) status(u *update) string {
	switch pushed := u.pushed; {
	case u.refused != "":
		return fmt.Sprintf("error %s %s\n", u.to, u.refused)
	case pushed.Old == pushed.New:
		return fmt.Sprintf("ok %s up to date\n", u.to)
	default:
		status := fmt.Sprintf("ok %s\noption refname %s\noption old-oid %s\noption new-oid %s\n",
			u.to, p.ref(), cmp.Or(pushed.Old, strings.Repeat("0", len(pushed.New))), pushed.New)
		if pushed.Forced {
			status += "option forced-update\n"
		}
		return status
	}
}

// finish runs when git hangs up, which is after it has written what it learned.
func (p *pushing) finish(ctx context.Context) {
	switch {
	case p.done != nil:
		p.warn(p.correctTracking(ctx, p.done))
	case !p.asked && p.shown != "":
		p.hintAtPull(ctx)
	}
}

// correctTracking undoes what git concluded from the name that it pushed to, where upstream has no such branch.
func (p *pushing) correctTracking(ctx context.Context, u *update) error {
	named := strings.TrimPrefix(u.to, heads)
	if u.pushed.Old == u.pushed.New {
		// git takes "up to date" to mean that the branch of that name is at the local commit.
		tip, err := export.CachedTip(ctx, p.declared, named)
		args := []string{"update-ref", export.TrackingRef(named), tip}
		if tip == "" {
			args = []string{"update-ref", "-d", export.TrackingRef(named)}
		}
		if err == nil {
			_, err = callersGit(ctx, args...)
		}
		if err != nil {
			return err
		}
	}
	if u.source.Branch == "" {
		return nil
	}
	if u.pushed.New != "" {
		if u.to != p.ref() {
			p.note("a sandbox publishes one branch, so %s went to %s, which git pull now follows", u.source.Branch, p.spec.Branch)
		}
		return export.Follow(ctx, p.spec, p.declared, u.source.Branch)
	}
	p.note("%s is made upstream once it has a commit of its own", p.spec.Branch)
	key := "branch." + u.source.Branch + ".merge"
	if now, _ := callersGit(ctx, "config", "--get", key); now == u.followed {
		return nil
	}
	args := []string{"config", key, u.followed}
	if u.followed == "" {
		args = []string{"config", "--unset", key}
	}
	_, err := callersGit(ctx, args...)
	return err
}

// hintAtPull is for a push that git has settled by itself. It makes git's own hint at
// git pull hold, and adds exact commands to the refusal of what is no fast-forward.
func (p *pushing) hintAtPull(ctx context.Context) {
	if name, _ := callersGit(ctx, "symbolic-ref", "--quiet", "HEAD"); name != p.ref() {
		return
	}
	_ = export.Follow(ctx, p.spec, p.declared, p.spec.Branch) // The commands below do without.
	if _, err := callersGit(ctx, "merge-base", "--is-ancestor", p.shown, "HEAD"); !git.Exited(err, 1) {
		return
	}
	dir, _ := callersGit(ctx, "rev-parse", "--show-toplevel")
	here := export.Source{Dir: dir, Branch: p.spec.Branch}
	push := here.PushCommand(p.spec.Branch)
	fmt.Fprintf(p.stderr, "fix: if you rewrote your own published commits, run: %s --force\n"+
		"otherwise take upstream's commits, resolve any conflict, and push again:\n  %s\n  %s\n",
		push, here.Git("pull", "--no-rebase", "--no-edit", "--autostash", "origin", p.spec.Branch), push)
}
