package gitshelf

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
	Quota      int64 `json:"quota,omitempty" doc:"The limit in force on their sum; absent when there is none"`
}

// Total is what counts against the quota.
func (u Usage) Total() int64 { return u.Repository + u.LFS }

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
