package gitshelf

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
	Seq     int64    `json:"seq,omitempty" doc:"That of its event. Absent for a dry run"`
	Erased  bool     `json:"erased" doc:"The old packs and LFS objects are deleted. Until then the server keeps trying"`
	Remains []string `json:"remains" doc:"Where the content may still be, and what to do about it"`
}
