package export

import (
	"cmp"
	"context"
	"encoding/json"
	"io"

	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/channel"
)

// PushVerb is the agent's git push.
var PushVerb = channel.Verb[Push, Pushed]{Name: "push"}

// Push is all that the agent may choose.
type Push struct {
	// Force is as that of a push from outside: it never overwrites someone else's commit.
	Force  bool `json:"force,omitempty"`
	DryRun bool `json:"dryRun,omitempty"`
	// Source and Work only go into the commands of a refusal. Work is the sandbox's work folder.
	Source Source `json:"source"`
	Work   string `json:"work"`
}

// Source is what git push was given.
type Source struct {
	Commit string `json:"commit"`
	// Branch is the local branch at Commit, or "" if a commit was pushed by itself.
	Branch string `json:"branch,omitempty"`
	// Dir is the worktree that has it checked out. If none has, it is where git push ran, and Absent is set.
	Dir    string `json:"dir"`
	Absent bool   `json:"absent,omitempty"`
}

// Git returns the line that runs git in the source's worktree, from any folder.
func (s Source) Git(args ...string) string {
	return shell.Command(append([]string{"git", "-C", s.Dir}, args...)...)
}

// PushCommand returns the line that pushes the source, as it is by then, to the run's branch.
func (s Source) PushCommand(branch string) string {
	switch {
	case s.Branch == branch:
		return s.Git("push", "origin", branch)
	case s.Absent:
		return s.Git("push", "origin", cmp.Or(s.Branch, s.Commit)+":"+heads+branch)
	}
	return s.Git("push", "origin", "HEAD:"+heads+branch)
}

// Pushed is what a push did.
type Pushed struct {
	// Old and New are upstream's tip before and after, or "" while it has no such branch.
	Old     string   `json:"old,omitempty"`
	New     string   `json:"new,omitempty"`
	Forced  bool     `json:"forced,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Receipt Receipt  `json:"receipt"`
}

// AskToPush has the sandbox's publisher publish a commit of a slot as the run's branch.
func AskToPush(ctx context.Context, spec sandbox.Spec, slot sandbox.Slot, push Push, progress io.Writer) (Pushed, error) {
	supply := func(ctx context.Context, want json.RawMessage, w io.Writer) error {
		var request Request
		if err := json.Unmarshal(want, &request); err != nil {
			return err
		}
		c := open(ctx, spec, slot)
		header, err := c.describeSource(push.Source)
		if err != nil {
			return err
		}
		return c.stream(header, request, w)
	}
	return PushVerb.Ask(ctx, channel.Caller{Socket: spec.Publisher, Slot: slot.Name, Progress: progress, Supply: supply}, push)
}

// Locate finds the worktree of a source whose Dir is where git push ran.
func Locate(ctx context.Context, spec sandbox.Spec, slot sandbox.Slot, source Source) (Source, error) {
	trees, err := open(ctx, spec, slot).worktrees()
	source.Absent = true
	for _, tree := range trees {
		if source.Branch != "" && tree.branch == heads+source.Branch || source.Branch == "" && tree.dir == source.Dir && tree.head == source.Commit {
			source.Dir, source.Absent = tree.dir, false
		}
	}
	return source, err
}

func (c clone) describeSource(source Source) (header Header, err error) {
	header.Commit = source.Commit
	if err := c.recall(&header, source.Branch); err != nil {
		return header, err
	}
	trees, err := c.worktrees()
	if err != nil {
		return header, err
	}
	if header.Strays, err = c.strays(header.Commit, trees); err != nil || source.Absent {
		return header, err
	}
	header.Uncommitted, err = uncommitted(c.ctx, source.Dir)
	header.Unchecked = err != nil
	return header, nil
}
