package publish

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/base/shell"
)

const (
	// maxLeftOutFiles keeps a fix's command short. The next refusal names the rest.
	maxLeftOutFiles = 100
	redoMessage     = "Save the unpublished work"
)

// checkSecrets refuses to publish a credential. Nothing has left the publisher yet.
func (p *push) checkSecrets(up upstream, made publishable, gained []string) error {
	leaks, err := p.findLeaks(up, made.tip, gained)
	if err != nil || len(leaks) == 0 {
		return err
	}
	var places, paths, allowable []string
	for _, l := range leaks {
		places = addNew(places, p.place(l))
		if l.path != "" {
			paths = addNew(paths, printablePath(l.path))
		}
		if l.path != "" && l.Kind != secretscan.DemandToken {
			allowable = addNew(allowable, printablePath(l.path))
		}
	}
	atTip, err := p.stillAtTip(leaks)
	if err != nil {
		return err
	}
	commands, err := p.redoCommands(up, made, leaks, atTip)
	if err != nil {
		return err
	}
	advice := "deleting it leaves it in history, so redo the commits from the first that has it as one"
	if len(atTip) > 0 {
		advice += ", without those files (they stay on disk: take the credential out before you commit them again)"
	}
	return refusal.New(gitshelf.ErrRefused, "the push would publish a credential to %s: %s", p.remote.URL, listed(places)).Paths(paths...).
		Fix("%s%s:%s", p.offerToAllow(allowable), advice, p.onBranch(commands...))
}

// addNew stops adding once a refusal has more than it can list.
func addNew(list []string, item string) []string {
	if len(list) > maxLeftOutFiles || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (p *push) place(l leak) string {
	switch {
	case l.path != "" && printablePath(l.path) != l.path:
		return fmt.Sprintf("line %d of a file under %.300q has %s", l.Line, printablePath(l.path), l.Kind)
	case l.path != "":
		return fmt.Sprintf("%.300q line %d has %s", l.path, l.Line, l.Kind)
	}
	name := fmt.Sprintf("commit %.12s", p.record.originalOf(l.commit))
	if p.Squash {
		name = "the squashed commit"
	}
	if l.inMessage {
		name = "the message of " + name
	}
	return fmt.Sprintf("line %d of %s has %s", l.Line, name, l.Kind)
}

// printablePath gives a folder above a file whose very name holds a credential.
func printablePath(name string) string {
	for secretscan.Holds([]byte(name)) {
		name = path.Dir(name)
	}
	return name
}

func (p *push) offerToAllow(paths []string) string {
	var quoted []string
	for _, name := range paths[:min(len(paths), maxNamed)] {
		if name != "." {
			quoted = append(quoted, strconv.Quote(name))
		}
	}
	if len(quoted) == 0 {
		return ""
	}
	then := ""
	if p.Asked != nil {
		then = ", and suspend and resume the sandbox"
	}
	allow := p.setting("allowSecrets: [" + strings.Join(quoted, ", ") + "]")
	return fmt.Sprintf("if it is only an example, whoever keeps the config can allow it (%s%s); otherwise ", allow, then)
}

// stillAtTip returns the paths that hold a credential in the branch's last commit.
func (p *push) stillAtTip(leaks []leak) (paths []string, err error) {
	listing, err := p.git.Text(nil, "ls-tree", "-r", "-z", p.header.Commit)
	leaking := map[string]bool{}
	for _, l := range leaks {
		leaking[l.blob+"\t"+l.path] = true
	}
	for entry := range strings.SplitSeq(listing, "\x00") {
		if _, file, _ := strings.Cut(entry, " blob "); leaking[file] && file != "" {
			_, name, _ := strings.Cut(file, "\t")
			paths = addNew(paths, name)
		}
	}
	return paths, err
}

// redoCommands replace the commits that lead to a credential with one that lacks it.
func (p *push) redoCommands(up upstream, made publishable, leaks []leak, atTip []string) (commands []string, err error) {
	parents, err := p.lastClean(up, made, leaks)
	if err != nil {
		return nil, err
	}
	under := emptyTree
	if len(parents) > 0 {
		under = parents[0]
	}
	if len(atTip) > 0 {
		reset := []string{"reset", "--quiet", under, "--"}
		for _, name := range atTip {
			reset = append(reset, pathspec(name))
		}
		commands = append(commands, p.gitCommand(reset...))
	}
	if len(parents) != 1 {
		// git commit cannot be told its parents.
		words := []string{"git", "commit-tree", "-m", redoMessage}
		for _, parent := range parents {
			words = append(words, "-p", parent)
		}
		script := fmt.Sprintf(`cd %s && git reset --soft "$(%s "$(git write-tree)")"`, shell.Script(p.worktree()), shell.Script(words...))
		return append(commands, p.execCommand("sh", "-c", script)), nil
	}
	commands = append(commands, p.gitCommand("reset", "--soft", under))
	changed, err := p.changedFiles(under, p.header.Commit)
	if err != nil || len(atTip) > 0 && !slices.ContainsFunc(changed, func(name string) bool { return !slices.Contains(atTip, name) }) {
		return commands, err
	}
	message := []string{"-C", p.header.Commit}
	if slices.ContainsFunc(leaks, func(l leak) bool { return l.path == "" && l.commit == made.tip }) {
		message = []string{"-m", redoMessage}
	}
	return append(commands, p.gitCommand(append([]string{"commit", "--quiet", "--allow-empty"}, message...)...)), nil
}

var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// pathspec matches one file. Where its name holds a credential, that is spelt with wildcards.
func pathspec(name string) string {
	if !secretscan.Holds([]byte(name)) {
		return ":(literal)" + name
	}
	folder := printablePath(name) + "/"
	if folder == "./" {
		folder = ""
	}
	rest := name[len(folder):]
	return globEscapes.Replace(folder+rest[:1]) + strings.Repeat("?", len(rest)-1)
}

// lastClean returns the newest of the sandbox's commits whose history has no leak.
// There are several if a merge came after the first leak. The branch's own comes first.
func (p *push) lastClean(up upstream, made publishable, leaks []leak) ([]string, error) {
	lines, err := p.git.Walk([]string{p.header.Commit}, slices.Concat(up.tips, slices.Collect(maps.Keys(made.published))), "--parents", "--topo-order", "--reverse")
	if err != nil {
		return nil, err
	}
	tainted := map[string]bool{}
	for _, l := range leaks {
		tainted[p.record.originalOf(l.commit)] = true
	}
	var clean []string
	for _, line := range lines {
		ids := strings.Fields(line)
		// A squashed commit does not say which of its originals brought the credential.
		if p.Squash || slices.ContainsFunc(ids, func(id string) bool { return tainted[id] }) {
			tainted[ids[0]] = true
			clean = append(clean, slices.DeleteFunc(ids[1:], func(id string) bool { return tainted[id] })...)
		}
	}
	if len(clean) == 0 {
		return nil, nil
	}
	newest, err := p.git.Lines(nil, append([]string{"merge-base", "--independent"}, clean...)...)
	slices.SortFunc(newest, func(a, b string) int { return slices.Index(clean, a) - slices.Index(clean, b) })
	return newest, err
}
