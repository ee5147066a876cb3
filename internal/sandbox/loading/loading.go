// Package loading puts a shelf where coding agents look when they start: instructions,
// scoped rules, skills and the MCP server, all under HOME. agents.go has the table of places.
//
// Invariants:
//
//   - What is loaded comes from the server's main, never from the working tree, so an
//     agent cannot make a rule by editing its clone.
//   - All that is written can be told from the user's own by looking at it: a marked block,
//     a folder with a marker, or a setting named gitshelf. No list of it is kept, since
//     a resume may restore only a part of HOME.
//   - A load can be repeated, and then writes only what differs.
package loading

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// Setup says which shelf to load, and where.
type Setup struct {
	Home string
	// Getenv finds the variables that move an agent's folder.
	Getenv func(string) string
	// Helper is the path of gitshelf-sandbox, and Shelf that of the clone, as an agent sees them.
	Helper, Shelf string
	Project       string
	// Demand has no ID outside any demand.
	Demand gitshelf.Demand
	// Approve lets agents call the shelf's tools without asking.
	Approve bool

	// Sandbox, Work and Slots are empty outside a workspace's sandbox.
	Sandbox, Work string
	Slots         []Slot
	// SpecFile is for the MCP server, which an agent may start without the variable that names it. It may be "".
	SpecFile string
}

// Slot is a worktree of code.
type Slot struct {
	Name, Dir, Branch string
	// AgentPushes is set if git push publishes it.
	AgentPushes bool
	// PullRequest is set if the agent can open one.
	PullRequest bool
}

// Load loads the shelf as of a commit. One agent's failure does not stop the others'
// loading. What was left out is told to notices.
func Load(ctx context.Context, s Setup, clone worktree.Git, commit string, notices io.Writer) error {
	found, err := readShelf(clone.Query(ctx), clone.Dir, commit, s.Demand.ID)
	if err != nil {
		return fmt.Errorf("read the shelf's rules: %w", err)
	}
	for _, unread := range found.unread {
		fmt.Fprintf(notices, "%q is not loaded into agents: it %s.\n", unread.path, unread.why)
	}
	var failures []error
	var crowded []string
	unplaced := map[string][]skill{}
	for _, a := range joinLinked(s.agents()) {
		if _, done := unplaced[a.skills]; !done {
			unplaced[a.skills], err = placeSkills(a.skills, found.skills, notices)
			failures = append(failures, err)
		}
		leftOut, err := a.load(s, found, unplaced[a.skills])
		failures = append(failures, a.explain(err))
		if leftOut > 0 {
			crowded = append(crowded, fmt.Sprintf("%d for %s", leftOut, a.name))
		}
	}
	if len(crowded) > 0 {
		fmt.Fprintf(notices, "Rules that always apply have no room, so agents are only told to read them: %s.\n"+
			"Shorten them, or give some the paths that they apply to.\n", strings.Join(crowded, ", "))
	}
	return errors.Join(failures...)
}

// Remove takes out all that Load wrote. It needs only Home and Getenv.
func Remove(s Setup) error {
	var failures []error
	for _, a := range s.agents() {
		_, err := placeSkills(a.skills, nil, io.Discard)
		all := []error{err, removeFolder(a.own)}
		for _, file := range a.shared {
			all = append(all, putBlock(file, ""))
		}
		for _, setting := range a.settings {
			all = append(all, setting.remove())
		}
		failures = append(failures, a.explain(errors.Join(all...)))
	}
	return errors.Join(failures...)
}

func (a agent) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", a.name, err)
}

// load returns how many rules that always apply had no room.
func (a agent) load(s Setup, found shelf, unplaced []skill) (leftOut int, _ error) {
	if a.namesSkillsOnly {
		unplaced = found.skills
	}
	shared, theirs := chooseShared(a.shared)
	text, leftOut := page{Setup: s, shelf: found, unplaced: unplaced, native: a.scopedFile != nil}.render(a.limit-theirs, a.escape)
	var failures []error
	for _, name := range a.shared {
		block := ""
		if name == shared {
			block = text
		}
		failures = append(failures, putBlock(name, block))
	}
	if a.own != "" {
		failures = append(failures, mirrorFolder(a.own, a.ownFiles(s, found, text)))
	}
	for _, setting := range a.settings {
		failures = append(failures, setting.apply())
	}
	return leftOut, errors.Join(failures...)
}

// ownFiles returns the content of the agent's own folder.
func (a agent) ownFiles(s Setup, found shelf, text string) map[string]file {
	texts := map[string]string{}
	if a.mainFiles != nil {
		maps.Copy(texts, a.mainFiles(text))
	}
	if a.scopedFile != nil {
		for number, r := range found.scoped {
			// The number keeps apart rules of one name, whose folders are dropped.
			name, matter := a.scopedFile(fmt.Sprintf("%d-%s", number+1, slug(strings.TrimSuffix(path.Base(r.path), path.Ext(r.path)))), s.widen(r.Globs))
			texts[name] = "---\n" + matter + "\n---\n" + r.section()
		}
	}
	files := map[string]file{}
	for name, text := range texts {
		files[name] = file{content: []byte(text)}
	}
	return files
}
