// Package journal is the port to the source of truth: the ordered, durable
// record of every write.
//
// An adapter makes no decisions. Each write is a compare-and-swap on its
// project's position, so a caller may read rows, change them and store
// them whole: if anything moved meanwhile, the append fails and it starts over.
package journal

import (
	"context"
	"errors"
	"time"

	"github.com/gitshelf/gitshelf"
)

var (
	// ErrNotFound means that no such row exists.
	ErrNotFound = errors.New("not in the journal")
	// ErrMoved means that another write took the sequence number first.
	ErrMoved = errors.New("the project moved on")
	// ErrNameTaken means that a live project has that name.
	ErrNameTaken = errors.New("the project name is taken")
	// ErrDuplicateWrite means that a write with that id is already stored.
	ErrDuplicateWrite = errors.New("the write id is taken")
)

// Journal stores writes and answers questions about them. It is safe for
// concurrent use. Projects are addressed by uid unless a name is asked for.
// A limit of zero is no limit. Demand ids match whatever their letter case.
// Ref names and paths come back byte for byte, valid UTF-8 or not. A failure
// that passes by itself is marked with its kind from package outage.
//
// Most users need only some of its parts, and name those.
type Journal interface {
	Writes
	Projects
	Events
	Demands
	AttentionItems
	Repositories
	SigningKeys
	Directory
	Sealed
	Mirrors
	Webhooks
	Replicas
	Archive
	Upkeep
	Purges
	Sessions
	Overviews
	Origins
	Settings
	Saves
	OrgShelves
	Lessons

	Ping(ctx context.Context) error
	Close() error
}

// Writes is the only way to change a project.
type Writes interface {
	// Append stores the whole write in one durable transaction, or nothing.
	// Any following writes are stored with it, each as if appended in turn.
	// ErrDuplicateWrite wins over ErrMoved, and that over ErrNameTaken.
	// After an error other than this package's, the outcome is unknown: look
	// the write's id up with Receipt. An outage is certain to have stored
	// nothing, unless it is outage.UnknownOutcome.
	Append(ctx context.Context, write Write, following ...Write) error
	// Receipt finds a write by its id, in any project.
	Receipt(ctx context.Context, writeID string) (Receipt, error)
}

// Projects reads the rows of projects.
type Projects interface {
	// Project finds a project, deleted or not.
	Project(ctx context.Context, uid string) (Project, error)
	// LiveProject finds the project that has the name now.
	LiveProject(ctx context.Context, name string) (Project, error)
	// LastDeletedProject finds the project of that name that was deleted last.
	LastDeletedProject(ctx context.Context, name string) (Project, error)
	Projects(ctx context.Context, query ProjectQuery) ([]Project, error)
}

// Events reads a project's events.
type Events interface {
	// Events returns matching events in sequence order. It may stop short of
	// the limit to bound the page's bytes, but never before the first event;
	// more says whether matching events remain.
	Events(ctx context.Context, uid string, query EventQuery) (events []gitshelf.Event, more bool, err error)
	// EventUID returns the uid of the event with that number.
	EventUID(ctx context.Context, uid string, seq int64) (string, error)
}

// Demands reads demands and their tokens.
type Demands interface {
	Token(ctx context.Context, id string) (Token, error)
	// Grant reads a token with its project, as every request of a sandbox does.
	Grant(ctx context.Context, tokenID string) (Token, Project, error)
	// PodToken finds the grant of the pod with that uid: the one that is not revoked, or else the newest.
	PodToken(ctx context.Context, podUID string) (Token, error)
	// ExtendToken stores a token's row without an event, unless the stored one
	// expires later or is revoked.
	ExtendToken(ctx context.Context, token Token) error
	Tokens(ctx context.Context, uid string, query TokenQuery) ([]Token, error)
	// LiveTokens lists by id every project's tokens that are neither revoked nor expired by then.
	LiveTokens(ctx context.Context, at time.Time) ([]Token, error)
	// Demand finds a demand whatever the letter case of its id.
	Demand(ctx context.Context, uid, id string) (Demand, error)
	// Demands lists by lower-cased id, after the given one.
	Demands(ctx context.Context, uid, after string, limit int) ([]Demand, error)
}

// AttentionItems reads what waits for a person.
type AttentionItems interface {
	Attention(ctx context.Context, uid string, query AttentionQuery) ([]AttentionItem, error)
	// ProjectsWithDueAttention lists the uids of live projects that have a
	// pending item whose OpensAt is not after now.
	ProjectsWithDueAttention(ctx context.Context, now time.Time) ([]string, error)
}

// Repositories holds what a bare copy is built from.
type Repositories interface {
	// Entries returns, in order, the writes that changed the repository and
	// whose last sequence number is in (after, through]. It may stop early to
	// bound the page's bytes; the last page is empty. It fails with
	// ErrCompacted when there are two checkpoints and after is before the older.
	Entries(ctx context.Context, uid string, after, through int64) ([]Entry, error)
	// RefOwner says who created a ref that exists.
	RefOwner(ctx context.Context, uid, ref string) (string, error)
	// CountRefs counts the refs that exist of those that an owner created.
	CountRefs(ctx context.Context, uid, owner string) (int, error)

	// Checkpoints returns the project's checkpoints, newest first: at most two.
	Checkpoints(ctx context.Context, uid string) ([]Checkpoint, error)
	// InlineBytes sums the packs that rows hold for the entries after a sequence number.
	InlineBytes(ctx context.Context, uid string, after int64) (int64, error)
	// AddCheckpoint stores a checkpoint, or fails with ErrMoved unless it is
	// newer than all others or replaces the newest with fewer bytes, and the project still has the epoch and the event
	// that it was made from. It keeps the one before and every entry after that
	// one; older checkpoints and entries go (their events and receipts stay).
	AddCheckpoint(ctx context.Context, uid string, epoch int64, checkpoint Checkpoint) error
}

// SigningKeys holds the keys that sign demand tokens.
type SigningKeys interface {
	// SigningKeys returns the keys, newest first.
	SigningKeys(ctx context.Context) ([]SigningKey, error)
	AddSigningKey(ctx context.Context, key SigningKey) error
	DeleteSigningKey(ctx context.Context, id string) error
}

// Holds reports whether a position is in a project's history. Position 0 is in every history.
func Holds(ctx context.Context, j Events, uid string, at Position) (bool, error) {
	if at.Seq == 0 {
		return true, nil
	}
	stored, err := j.EventUID(ctx, uid, at.Seq)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil && at.Matches(stored), err
}

// ErrCompacted means that a checkpoint has replaced the entries asked for.
var ErrCompacted = errors.New("the entries were replaced by a checkpoint")

// ProjectQuery selects a page of projects, ordered by name and then uid.
type ProjectQuery struct {
	// DeletedSince, when set, selects projects deleted at or after it instead
	// of live ones.
	DeletedSince time.Time
	// Org, when set, keeps only that organisation's projects.
	Org string
	// AfterName and AfterUID are those of the last project already seen.
	AfterName, AfterUID string
	Limit               int
}

// EventQuery selects a page of events.
type EventQuery struct {
	After int64
	Limit int
	Type  gitshelf.EventType
	// Demand matches the demand that an event is about: its Demand, its
	// Grant's or its Attention's if it has one, and otherwise its Actor's.
	Demand string
	// Latest takes the page from the end of the matches instead of the start.
	// The page is still in sequence order, and more then means earlier ones.
	Latest bool
}

// DemandOf returns the demand that an event is about, or "".
func DemandOf(event gitshelf.Event) string {
	switch {
	case event.Demand != "":
		return event.Demand
	case event.Grant != nil:
		return event.Grant.Demand
	case event.Attention != nil:
		return event.Attention.Demand
	}
	return event.Actor.Demand
}

// TokenQuery selects a page of tokens, ordered by id.
type TokenQuery struct {
	Demand string
	// LiveAt, when set, leaves out revoked tokens and those expired by then.
	LiveAt time.Time
	After  string
	// Limit is unbounded when zero.
	Limit int
}

// AttentionQuery selects a page of attention items, ordered by id.
type AttentionQuery struct {
	Owner string
	// States keeps only items in one of these states, when there are any.
	States []gitshelf.AttentionState
	After  string
	// Limit is unbounded when zero.
	Limit int
}
