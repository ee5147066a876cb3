package gitshelf

import (
	"time"
)

// Quota is a project's own limit on what it stores: a number of bytes, or one
// of the two constants.
type Quota int64

const (
	// QuotaDefault leaves the limit to the server.
	QuotaDefault Quota = 0
	// QuotaNone is no limit, whatever the server's default.
	QuotaNone Quota = -1
)

// Usage is what a project stores, in bytes.
type Usage struct {
	Repository int64 `json:"repository" doc:"The packs of its whole history"`
	LFS        int64 `json:"lfs" doc:"Its Git LFS objects, with uploads under way"`
	Saves      int64 `json:"saves" doc:"The work that its sandboxes have saved"`
	Quota      int64 `json:"quota,omitempty" doc:"The limit in force on their sum; absent when there is none"`
}

// Total is what counts against the quota.
func (u Usage) Total() int64 { return u.Repository + u.LFS + u.Saves }

// UpkeepStep says what a sweep or a verification is doing.
type UpkeepStep struct {
	Project string `json:"project,omitempty"`
	Doing   string `json:"doing"`
}

// SweepRequest asks for a sweep.
type SweepRequest struct {
	DryRun   bool `json:"dryRun,omitempty" doc:"Report what would go, and change nothing"`
	TakeOver bool `json:"takeOver,omitempty" doc:"Go on although another journal has swept the blob store"`
}

// BlobCount is a number of blobs and the sum of their sizes.
type BlobCount struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"`
}

// SweepReport is what a sweep removed, or in a dry run would remove.
type SweepReport struct {
	Projects     []string  `json:"projects" doc:"Deleted projects that could no longer be restored"`
	ProjectBlobs BlobCount `json:"projectBlobs" doc:"What those stored"`
	Packs        BlobCount `json:"packs"`
	LFS          BlobCount `json:"lfs"`
	Uploads      int       `json:"uploads" doc:"Uploads that were never finished"`
	Waiting      BlobCount `json:"waiting" doc:"Kept: packs that have been unused for less than a day"`
	Foreign      BlobCount `json:"foreign" doc:"Kept: blobs of projects that this journal does not know"`
	Failures     []string  `json:"failures,omitempty" doc:"What could not be swept; the server's log has the causes"`
}

// VerifyRequest asks for a verification.
type VerifyRequest struct {
	Project string `json:"project,omitempty" doc:"org/name; when absent, every project, the restorable ones too"`
}

// Damage is a kind of finding. Expect more kinds than are listed here.
type Damage string

// The kinds of damage.
const (
	DamageEvents  Damage = "events"  // a gap in the sequence numbers
	DamageRefs    Damage = "refs"    // the repository and the events disagree
	DamagePack    Damage = "pack"    // a pack is missing or altered
	DamageObjects Damage = "objects" // a ref needs an object that no pack holds
	DamageLFS     Damage = "lfs"     // an LFS object is missing or altered
	DamageJournal Damage = "journal" // rows are missing or cannot be read
	DamageCopy    Damage = "copy"    // the bare copy that served the project was damaged, or holds lost pushes
)

// Finding is one damaged thing.
type Finding struct {
	Project string `json:"project"`
	Kind    Damage `json:"kind"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// Verification is the outcome of checking projects against their journals.
type Verification struct {
	Projects int       `json:"projects" doc:"How many were checked"`
	Events   int64     `json:"events"`
	Refs     int       `json:"refs"`
	LFS      BlobCount `json:"lfs"`
	Findings []Finding `json:"findings" doc:"Empty when all is sound"`
}

// The events of backups.
const (
	// EventBackupStarted is an audit event. The backup holds it.
	EventBackupStarted EventType = "backup.started"
	// EventServerRestored is an audit event that sets Restore.
	EventServerRestored EventType = "server.restored"
	// EventProjectRestored sets Restore. Its number skips ahead, past those of
	// the events that were lost.
	EventProjectRestored EventType = "project.restored"
)

// AttentionWritesLost says that the database went back in time, and where the lost pushes are.
const AttentionWritesLost AttentionKind = "writes-lost"

// BackupOptions vary a backup.
type BackupOptions struct {
	// SkipMissing takes the backup even if the blob store has lost or damaged
	// some packs or LFS objects.
	SkipMissing bool
}

// Restore says how far back a journal went: to a backup, or to wherever a
// failover or an older database file left it.
type Restore struct {
	BackupTime time.Time `json:"backupTime" doc:"When the backup was taken, or the time of the event numbered after. Later writes are lost"`
	Epoch      int64     `json:"epoch" doc:"The epoch that the restore began"`
	After      int64     `json:"after,omitempty" doc:"The project's last event that is known to have survived"`
	Rewound    bool      `json:"rewound,omitempty" doc:"The database went back by other means than gitshelf restore"`
}

// EventProjectPurged records a purge, and sets Purge. From then on, the events
// before it name the rewritten commits by their new ids.
const EventProjectPurged EventType = "project.purged"

// PurgeCopies says what becomes of a purged file's content at other paths.
type PurgeCopies string

const (
	// PurgeCopiesErase erases it there too.
	PurgeCopiesErase PurgeCopies = "erase"
	// PurgeCopiesKeep leaves it there, and so in the project.
	PurgeCopiesKeep PurgeCopies = "keep"
)

// PurgeRequest names what to erase from a project's whole history.
type PurgeRequest struct {
	Paths          []string    `json:"paths,omitempty" doc:"Files or folders, of which every version goes"`
	Blobs          []string    `json:"blobs,omitempty" doc:"Ids of git blobs or LFS objects, which go from every path"`
	Copies         PurgeCopies `json:"copies,omitempty" enum:"erase,keep" doc:"Needed when a version of a path is also at another path"`
	RewriteMirrors bool        `json:"rewriteMirrors,omitempty" doc:"Force the new history onto the mirrors"`
	DryRun         bool        `json:"dryRun,omitempty" doc:"Only say what would go"`
	Confirm        string      `json:"confirm,omitempty" doc:"The project's name. Needed unless it is a dry run"`
	// IdempotencyKey makes a repeat of the request return the first result.
	IdempotencyKey string `json:"-"`
}

// Purge is what a purge took out of a project. It holds no id of the content,
// against which a guess could be checked.
type Purge struct {
	Paths      []string  `json:"paths" doc:"The files that lost a version"`
	Copies     []string  `json:"copies,omitempty" doc:"Other files with the same content, which keep it"`
	Truncated  bool      `json:"truncated,omitempty" doc:"Paths or copies were left out for their number"`
	Versions   int       `json:"versions" doc:"How many different contents were erased"`
	LFSObjects int       `json:"lfsObjects" doc:"How many of those were in LFS"`
	Commits    int       `json:"commits" doc:"How many commits got a new id"`
	Refs       []RefMove `json:"refs" doc:"The refs that moved"`
	// Mirrors are rewritten, or else held back where they have the old history.
	Mirrors        []string `json:"mirrors,omitempty" doc:"The project's mirrors at the time"`
	RewriteMirrors bool     `json:"rewriteMirrors,omitempty" doc:"Whether they are forced to the new history"`
}

// RefMove is a ref's value before and after.
type RefMove struct {
	Ref    string `json:"ref"`
	Before string `json:"before"`
	After  string `json:"after" doc:"All zeros when the ref went"`
}

// PurgeReport is a purge and how far it has got.
type PurgeReport struct {
	Purge
	Seq     int64         `json:"seq,omitempty" doc:"That of its event. Absent for a dry run"`
	Erased  bool          `json:"erased" doc:"The old packs and LFS objects are deleted. Until then the server keeps trying"`
	Remains []string      `json:"remains" doc:"Where the content may still be, and what to do about it"`
	HeldBy  []PurgeHolder `json:"heldBy,omitempty" doc:"The other shelves that got the content as their organisation's rules, and still have it in their history"`
}

// PurgeHolder is a purge that is left to do in another shelf. One with more blobs than a purge takes comes more than once.
type PurgeHolder struct {
	Project string   `json:"project"`
	Blobs   []string `json:"blobs" doc:"What to purge there"`
}
