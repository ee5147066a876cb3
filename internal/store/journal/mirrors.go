package journal

import (
	"context"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
)

// Mirrors is the part of the journal that holds mirrors and their progress.
// A write that moves a head or a tag makes its project's mirrors due.
type Mirrors interface {
	Mirror(ctx context.Context, uid, name string) (Mirror, error)
	// Mirrors lists a project's mirrors by name.
	Mirrors(ctx context.Context, uid string) ([]Mirror, error)
	// LiveMirrors lists the mirrors of all live projects, in no particular order.
	LiveMirrors(ctx context.Context) ([]Mirror, error)
	// DueMirrors is LiveMirrors for those whose Cursor is before their Wanted.
	DueMirrors(ctx context.Context) ([]Mirror, error)
	// MirrorsUsing is LiveMirrors for those with a shared credential of an organisation.
	MirrorsUsing(ctx context.Context, org, credential string) ([]Mirror, error)

	// MirrorRefs lists by name the refs that a mirror has values for.
	MirrorRefs(ctx context.Context, id string) ([]MirrorRef, error)
	// SaveMirrorProgress stores progress under the next Version, and replaces
	// the refs given, without an event. It fails with ErrMoved if the mirror is
	// gone or has another Version.
	SaveMirrorProgress(ctx context.Context, id string, progress MirrorProgress, refs []MirrorRef) error

	SharedCredential(ctx context.Context, org, name string) (SharedCredential, error)
	// SharedCredentials lists an organisation's by name.
	SharedCredentials(ctx context.Context, org string) ([]SharedCredential, error)
}

// MirrorRows is what a project's write changes of its mirrors.
type MirrorRows struct {
	// RemovedMirrors are ids. They go first, with their progress.
	RemovedMirrors []string
	// Mirrors are inserted, or replace the settings with the same id. Either
	// makes them due.
	Mirrors []MirrorSettings
}

// CredentialRows is what a change does to organisations' shared credentials.
type CredentialRows struct {
	// Credentials replace those of the same name. One without a SecretID is deleted.
	Credentials []SharedCredential
}

// SharedCredential is a shared credential's row.
type SharedCredential struct {
	gitshelf.Credential
	// SecretID is its place in the vault.
	SecretID string
}

// MirrorSettings is what people decide about a mirror.
type MirrorSettings struct {
	gitshelf.Mirror
	// ID is new for each remote, so that what is known of one never counts for another.
	ID string
	// SecretID is the place of its own credential in the vault.
	SecretID string
	// Org is whose shared credential it uses.
	Org        string
	KnownHosts string
	// Overwrite are remote values that the write OverwriteSeq gave up.
	Overwrite    []Ref
	OverwriteSeq int64
	// RewriteThrough is the Seq of the last purge that may be forced onto the remote.
	RewriteThrough int64
}

// Mirror is a mirror's row.
type Mirror struct {
	MirrorSettings
	ProjectUID string
	// Wanted is the Seq of the last write that made it due.
	Wanted int64
	// Asked is the Seq of the last write that stored its settings, changed or not.
	Asked int64
	// DueSince is the time of the first such write after the cursor, or else
	// the TriedAt of the progress that left it behind. It is zero unless it is due.
	DueSince time.Time
	Progress MirrorProgress
}

// MirrorProgress is what a mirror's worker knows.
type MirrorProgress struct {
	Version int64
	// Cursor is the last Wanted that the remote had in full, and Tried the last
	// that a try ended on.
	Cursor, Tried int64
	// TriedAt is when that try began.
	TriedAt, SyncedAt time.Time
	// PushedAt is when the last push began.
	PushedAt time.Time `json:",omitzero"`
	// Commit is the last value of the default branch that reached the remote.
	Commit string
	// OverwriteSeq is that of the last Overwrite that was taken into the refs.
	OverwriteSeq int64
	// Failure is set while the remote cannot be used at all.
	Failure *MirrorFailure
	Stopped []StoppedRef
	// Alerted identifies the problems that people have been told of.
	Alerted []string
}

// MirrorFailure is why a whole try failed.
type MirrorFailure struct {
	Cause, Message string
	// Offer is what the remote proposes: its new URL, or its host key's line.
	Offer string
	// Since is when the failures in a row began.
	Since time.Time
	// RetryAt is the end of a pause that the remote asked for.
	RetryAt time.Time `json:",omitzero"`
	// PausedSecretID is the credential that the pause holds for.
	PausedSecretID string `json:",omitempty"`
}

// StoppedRef is a ref that a try could not move.
type StoppedRef struct {
	gitshelf.StoppedRef
	// Deleted means that the project no longer has the ref.
	Deleted bool
	// Refusal is set if the remote turned it down once it had the pack.
	Refusal *PushRefusal `json:",omitempty"`
}

// PushRefusal is what decides when a refused pack is sent again.
type PushRefusal struct {
	// Value is what the ref was to move to.
	Value plumbing.Hash
	// Asked is the mirror's Asked at the time.
	Asked int64
	// Lasting means that those commits are refused until a person acts.
	Lasting bool
	// Since is when the first try of that value began, and At when the last was refused.
	Since, At time.Time
}

// MirrorRef says from which values a mirror may move a remote ref: the one that
// it last put there, those that it may have put since, and those given up.
// Storing one without values deletes it.
type MirrorRef struct {
	Name string
	Ours []plumbing.Hash
}
