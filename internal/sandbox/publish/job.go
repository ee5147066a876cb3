package publish

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

// Job is one push of a slot. Nothing in it comes from the sandbox, but for
// Asked and the Force that goes with it.
type Job struct {
	// Workspace, Sandbox and Slot are names, for the fix that a refusal prints.
	// Workspace is "" for a Sandbox resource that was applied by hand.
	Workspace, Sandbox, Slot string
	URL, Branch              string
	// Base is the branch, tag or commit that Branch was cut from, or "" for the default branch.
	Base       string
	Credential forge.Credential
	// CAFile adds an authority to the system's.
	CAFile string

	// With neither key, commits go unsigned.
	SSHSigningKey, GPGSigningKey []byte
	// Committer is needed to sign or squash.
	Committer gitshelf.Person
	Squash    bool
	// Message is that of a squashed commit. Without it, the commits' messages are joined.
	Message string
	// Force lets the push drop work that this sandbox published, and make a deleted
	// branch again. It never overwrites someone else's commit.
	Force bool
	// Asked is the agent's git push, or nil for a push from outside. That needs Agent,
	// and DefaultBranch too if Branch is upstream's default one.
	Asked                *export.Push
	Agent, DefaultBranch bool
	// AllowSecrets are the files and folders in which credentials may be published.
	AllowSecrets []string
	// Fence covers the LFS stores that upstream may name, with what writes to them.
	Fence lfsstore.Fence

	// Cache is the bare repository that the slot borrows from. It is only read.
	Cache string
	// Dir is private to this slot's publisher, and lasts until the sandbox is deleted.
	Dir    string
	Limits Limits
	// Progress may be nil.
	Progress io.Writer

	// movedFrom is the URL that the slot was attached at, when URL is another.
	movedFrom string
}

// Limits bound a sandbox's stream. A zero field has its default.
type Limits struct {
	// PackBytes is 2 GiB, which is the most that GitHub takes in a push.
	PackBytes int64
	// LFSBytes is 20 GiB, for all objects together.
	LFSBytes int64
	// Time is 30 minutes.
	Time time.Duration
}

func (l Limits) orDefaults() Limits {
	return Limits{PackBytes: cmp.Or(l.PackBytes, 2<<30), LFSBytes: cmp.Or(l.LFSBytes, 20<<30), Time: cmp.Or(l.Time, 30*time.Minute)}
}

// Sandbox reaches the functions of package export. Each returns when ctx ends.
type Sandbox interface {
	Export(ctx context.Context, request export.Request, stream io.Writer) error
	Note(ctx context.Context, receipt export.Receipt) error
}

// Result is what a push did.
type Result struct {
	URL    string `json:"url"`
	Branch string `json:"branch"`
	// Old and New are upstream's tip before and after, or "" while it has no
	// such branch. They are equal when there was nothing new.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// Commits counts those that upstream gained.
	Commits  int  `json:"commits"`
	Signed   bool `json:"signed,omitempty"`
	Squashed bool `json:"squashed,omitempty"`
	// Forced is set when commits of an earlier push were replaced.
	Forced bool `json:"forced,omitempty"`
	// LeftOut describes the commits and files that only the sandbox still has.
	LeftOut []string `json:"leftOut,omitempty"`
	// Notes are lines for the user, such as that uncommitted files were left out.
	Notes []string `json:"notes,omitempty"`

	// isOwn is set if this slot's pushes, now or earlier, gave upstream New.
	isOwn bool
}

// Publication is the result as a caller of the workspace package gets it.
func (r Result) Publication(slot string) gitshelf.Publication {
	return gitshelf.Publication{
		Slot: slot, URL: r.URL, Branch: r.Branch, Before: r.Old, Commit: r.New, LeftOut: r.LeftOut, Summary: r.String(), Notes: r.Notes,
	}
}

// String describes the push in one line.
func (r Result) String() string {
	if r.Old == r.New {
		return fmt.Sprintf("nothing new to push to %s of %s", r.Branch, r.URL)
	}
	kind := ""
	if r.Squashed {
		kind += "squashed "
	}
	if r.Signed {
		kind += "signed "
	}
	change := fmt.Sprintf("%.12s..%.12s", r.Old, r.New)
	switch {
	case r.Old == "":
		change = fmt.Sprintf("new branch at %.12s", r.New)
	case r.Forced:
		change = fmt.Sprintf("%.12s replaces %.12s", r.New, r.Old)
	}
	return fmt.Sprintf("pushed %s to %s of %s (%s)", counted(r.Commits, kind+"commit"), r.Branch, r.URL, change)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (j Job) check() error {
	who := j.Committer
	recreates := j.Squash || len(j.SSHSigningKey)+len(j.GPGSigningKey) > 0
	switch {
	case j.Dir == "" || j.Cache == "":
		return fmt.Errorf("publish slot %s: the job lacks its folder or its cache", j.Slot)
	case strings.ContainsAny(j.Base, "\r\n"):
		return refusal.Invalid("%q is not a ref", j.Base).Fix("give the slot a branch, a tag or a commit's id as its ref")
	case j.Message != "" && !j.Squash:
		return refusal.Invalid("slot %s is not squashed, so its commits keep their own messages", j.Slot).
			Fix("push without a message:\n  %s", j.pushCommand())
	case strings.Contains(j.Message, "\x00"):
		return refusal.Invalid("the message holds a NUL byte, which git does not allow").Fix("leave that byte out")
	case recreates && (strings.TrimSpace(who.Name) == "" || who.Email == "" || strings.ContainsAny(who.Name+who.Email, "<>\n\x00")):
		return refusal.Invalid("%q <%s> cannot be a committer", who.Name, who.Email).
			Fix("give the credential entry's sign or committer a name and an email, each on one line and without < or >")
	}
	return secretscan.Check("the message", j.Message)
}

func (j Job) ref() string { return "refs/heads/" + j.Branch }
