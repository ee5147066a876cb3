package journal

import (
	"context"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
)

// Write is everything that one transaction stores.
type Write struct {
	// ID is unique across projects.
	ID string
	// Fingerprint identifies the request, to tell a repeat from a reused id.
	Fingerprint string
	// Project is the project's row as the write leaves it, except that its Seq
	// and SeqUID are those that the write was decided at. Seq 0 creates the project.
	Project Project
	// Events number Project.Seq+1 onwards, except that a restore may skip ahead,
	// and a new project may start at its epoch. There is at least one.
	Events []gitshelf.Event

	// Packs and Refs change the repository. A write with either makes an Entry.
	Packs []Pack
	Refs  []RefChange

	// These rows are inserted, or replace the row with the same id.
	Tokens    []Token
	Demands   []Demand
	Attention []AttentionItem
	// Members are the project's own.
	Members []Member

	MirrorRows
	WebhookRows
	OriginRows
	PurgeRows
}

// End is the position of the write's last event.
func (w Write) End() Position {
	last := w.Events[len(w.Events)-1]
	return Position{Seq: last.Seq, UID: last.UID}
}

// Result is the project's row once the write is stored.
func (w Write) Result() Project {
	project, end := w.Project, w.End()
	project.Seq, project.SeqUID = end.Seq, end.UID
	if w.MakesEntry() {
		project.RepoSeq = end.Seq
	}
	return project
}

// MakesEntry reports whether the write changes the repository.
func (w Write) MakesEntry() bool { return len(w.Packs) > 0 || len(w.Refs) > 0 }

// Position names one of a project's events, and with it all that came before.
// A number alone does not: a database that goes back in time, as in a failover
// to a standby that lagged, gives the same numbers to other events.
type Position struct {
	Seq int64
	// UID is the event's. It is empty for an event that has none.
	UID string
}

// Matches reports whether the event of that number, which has this uid, is the
// position's. Older releases store events without one, and drop it in a purge.
func (p Position) Matches(storedUID string) bool { return storedUID == p.UID || storedUID == "" }

// Receipt says where a write went.
type Receipt struct {
	ProjectUID        string
	Fingerprint       string
	FirstSeq, LastSeq int64
}

// Project is a project's row. Its URLs are not stored.
type Project struct {
	gitshelf.Project
	// Epoch advances when history is replaced, which voids copies and caches.
	Epoch int64
	// RepoSeq is the Seq of the latest Entry, kept by the adapter, so that a
	// copy can tell that it is current without asking for entries.
	RepoSeq int64
	// SeqUID is the uid of the event numbered Seq, kept by the adapter.
	SeqUID string
	// Inherited is how far the shelf has followed its organisation's rules.
	Inherited Inherited
}

// Position is that of the project's last event.
func (p Project) Position() Position { return Position{Seq: p.Seq, UID: p.SeqUID} }

// Entry is the part of a write that a bare copy replays.
type Entry struct {
	// Seq is that of the write's last event.
	Seq   int64
	Packs []Pack
	Refs  []RefChange
}

// MaxInlinePack is the largest pack that goes into a row.
const MaxInlinePack = 256 << 10

// Pack is a self-contained git pack, held in Data or in the blob store.
type Pack struct {
	// Checksum is the pack's trailer, which also names its file.
	Checksum plumbing.Hash
	Size     int64
	Data     []byte
	BlobKey  string
}

// RefChange moves a ref. A zero Old creates it, and a zero New deletes it.
type RefChange struct {
	Name     string
	Old, New plumbing.Hash
	// Owner is recorded when the ref is created. Entries do not return it.
	Owner string
}

// Ref is a ref's value.
type Ref struct {
	Name string
	ID   plumbing.Hash
}

// Checkpoint is a whole repository at one sequence number. Its packs are all
// in the blob store.
type Checkpoint struct {
	Seq int64
	// SeqUID is the uid of the event numbered Seq.
	SeqUID string
	Head   string
	Refs   []Ref
	Packs  []Pack
}

// Token is a demand token's row.
type Token struct {
	gitshelf.Token
	ProjectUID string
	// KeyID names the key that signed it.
	KeyID string
	// Accounts are those that its person named when it was minted.
	Accounts []string
}

// Demand is a demand's row.
type Demand struct {
	gitshelf.Demand
	// LastLanded is the last commit that it pushed to a shelf's main.
	LastLanded plumbing.Hash
}

// RewindOwner owns the items about writes that the database lost.
const RewindOwner = "rewind"

// AttentionItem is an attention item's row.
type AttentionItem struct {
	gitshelf.AttentionItem
	// Owner is whose landings can resolve it.
	Owner string
	// Outstanding are the paths that the owner has not landed since.
	Outstanding []string
	// Key tells apart the items that the server raised for one owner.
	Key string
}

// SigningKey is a token signing key, sealed with the master key.
type SigningKey struct {
	ID        string
	Sealed    []byte
	CreatedAt time.Time
}

// FindAttention finds one attention item, or fails with ErrNotFound.
func FindAttention(ctx context.Context, j AttentionItems, uid, id string) (AttentionItem, error) {
	parsed, err := uuid.Parse(id)
	if err != nil {
		return AttentionItem{}, ErrNotFound
	}
	// Ids have one length, so none lies between this text and the id.
	before := []byte(parsed.String())
	before[len(before)-1]--
	items, err := j.Attention(ctx, uid, AttentionQuery{After: string(before), Limit: 1})
	if err != nil {
		return AttentionItem{}, err
	}
	if len(items) == 0 || items[0].ID != parsed.String() {
		return AttentionItem{}, ErrNotFound
	}
	return items[0], nil
}

// Values for AttentionQuery.States.
var (
	Unresolved  = []gitshelf.AttentionState{gitshelf.AttentionPending, gitshelf.AttentionOpen}
	OnlyPending = []gitshelf.AttentionState{gitshelf.AttentionPending}
)

// Origins says who brought each commit. Events cannot: they list only so many
// commits, and list one again when someone else lands it.
type Origins interface {
	// Origins leaves out the commits that have none.
	Origins(ctx context.Context, uid string, commits []plumbing.Hash) (map[plumbing.Hash]Origin, error)
}

// Origin is the write that first brought a commit to its project.
type Origin struct {
	// Seq is that of the write's first event.
	Seq   int64          `json:"seq"`
	Time  time.Time      `json:"time"`
	Actor gitshelf.Actor `json:"actor"`
}

// OriginRows is the part of a write that concerns origins.
type OriginRows struct {
	// Brought are commits whose origin is this write, unless they have one.
	Brought []plumbing.Hash
	// RenamedCommits hands the origin of each key to its value, for history that is rewritten.
	RenamedCommits map[plumbing.Hash]plumbing.Hash
}
