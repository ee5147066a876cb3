package publish

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// This file words the commands of a fix for their reader: the agent if it asked for
// the push, and otherwise someone outside the sandbox.

func (j Job) pushFromOutside() string {
	return "gitshelf workspace push " + shell.Quote(j.Sandbox) + " --slot " + shell.Quote(j.Slot)
}

func (j Job) pushCommand() string {
	if j.Asked != nil {
		return j.Asked.Source.PushCommand(j.Branch)
	}
	return j.pushFromOutside()
}

// execCommand is the line that runs a program in the sandbox.
func (j Job) execCommand(words ...string) string {
	if j.Asked != nil {
		return shell.Command(words...)
	}
	line := "gitshelf workspace exec " + shell.Quote(j.Sandbox) + " --"
	for _, word := range words {
		line += " " + shell.Quote(word)
	}
	return line
}

// inSlot is a path for execCommand. An exec starts in the work folder, and an agent may be anywhere.
func (j Job) inSlot(name string) string {
	if j.Asked != nil {
		return path.Join(j.Asked.Work, j.Slot, name)
	}
	return path.Join(j.Slot, name)
}

// worktree is the folder of what is pushed, for execCommand.
func (j Job) worktree() string {
	if j.Asked != nil {
		return j.Asked.Source.Dir
	}
	return j.inSlot(j.Branch)
}

// gitCommand is the line that runs git in that worktree.
func (j Job) gitCommand(args ...string) string {
	return j.execCommand(append([]string{"git", "-C", j.worktree()}, args...)...)
}

// thenPush lists a fix's commands, and the push that follows them.
func (j Job) thenPush(commands ...string) string {
	return "\n  " + strings.Join(append(commands, j.pushCommand()), "\n  ")
}

// onBranch is thenPush for commands that need what is pushed checked out.
func (p *push) onBranch(commands ...string) string {
	switch {
	case p.header.OffBranch && p.Asked == nil:
		commands = slices.Insert(commands, 0, p.gitCommand("switch", p.Branch))
	case p.Asked != nil && p.Asked.Source.Absent:
		job, asked := p.Job, *p.Asked
		job.Asked, asked.Source.Absent = &asked, false
		return job.thenPush(slices.Insert(commands, 0, p.gitCommand("checkout", cmp.Or(asked.Source.Branch, asked.Source.Commit), "--"))...)
	}
	return p.thenPush(commands...)
}

// setting says where a person writes one for the slot's push.
func (j Job) setting(text string) string {
	if j.Workspace == "" {
		return sandbox.PushSetting(true, j.Sandbox, j.Slot, text)
	}
	return "in the workspace " + j.Workspace + ", give pushes." + j.Slot + " " + text
}
