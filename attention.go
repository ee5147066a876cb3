package gitshelf

import "time"

// AttentionKind says what went wrong. Expect more kinds than are listed here.
type AttentionKind string

const (
	// AttentionConflict is a push to a shelf that could not be merged.
	AttentionConflict AttentionKind = "conflict"
	// AttentionNote is a message that an agent left for a person.
	AttentionNote AttentionKind = "note"
)

// AttentionState says whether an item needs a person.
type AttentionState string

const (
	// AttentionPending means that the agent may still mend it.
	AttentionPending AttentionState = "pending"
	// AttentionOpen means that a person must look.
	AttentionOpen AttentionState = "open"
	// AttentionResolved means that nothing is left to do.
	AttentionResolved AttentionState = "resolved"
)

// AttentionItem is something that a person may have to look at.
type AttentionItem struct {
	ID         string         `json:"id"`
	Kind       AttentionKind  `json:"kind"`
	State      AttentionState `json:"state" enum:"pending,open,resolved"`
	Demand     string         `json:"demand"`
	Paths      []string       `json:"paths"`
	Message    string         `json:"message,omitempty" doc:"What is wrong, or an agent's note"`
	Fix        string         `json:"fix,omitempty" doc:"What a person can do about it"`
	Mirror     string         `json:"mirror,omitempty" doc:"The mirror that it is about"`
	Webhook    string         `json:"webhook,omitempty" doc:"The webhook that it is about"`
	Actor      Actor          `json:"actor"`
	Commit     string         `json:"commit,omitempty" doc:"The commit that did not land"`
	Ref        string         `json:"ref,omitempty" doc:"The hidden ref that keeps the commit until the item is resolved"`
	Against    string         `json:"against,omitempty" doc:"The tip of main that the commit conflicted with, or that a proposal was made on"`
	Landed     []PathChange   `json:"landed,omitempty" doc:"What sync had landed of the same work, which stays even if it is dismissed. A list has it only for resolved items"`
	ResolvedBy Actor          `json:"resolvedBy,omitzero" doc:"Absent when the server resolved it"`
	Landing    string         `json:"landing,omitempty" doc:"The landing that resolved a conflict, or that an approval made"`
	Dismissed  bool           `json:"dismissed,omitempty"`
	Revision   int            `json:"revision,omitempty" doc:"How many pushes have made and changed a proposal"`
	Decision   Decision       `json:"decision,omitempty" enum:"approved,rejected,withdrawn" doc:"What became of a proposal"`
	Edited     bool           `json:"edited,omitempty" doc:"The approver changed the proposal"`
	Reason     string         `json:"reason,omitempty" doc:"Why a proposal was rejected"`
	Proposal   string         `json:"proposal,omitempty" doc:"The item in which a resolved conflict's changes to instructions wait"`
	CreatedAt  time.Time      `json:"createdAt"`
	OpensAt    time.Time      `json:"opensAt,omitzero" doc:"When a pending item opens, or when it opened"`
	ResolvedAt time.Time      `json:"resolvedAt,omitzero"`
}

// AttentionView is an item with what a person needs to resolve it. Only an
// unresolved conflict or proposal has more than the item.
type AttentionView struct {
	AttentionItem
	Version   string           `json:"version,omitempty" doc:"Names what was compared. Pass it as seen to resolve, approve or reject"`
	Conflicts []Conflict       `json:"conflicts,omitzero" doc:"The paths that conflict with main as it is now"`
	Changes   []PathChange     `json:"changes,omitzero" doc:"What else lands with the kept commit"`
	Held      []PathChange     `json:"held,omitzero" doc:"The kept commit's changes to instructions. They do not land with it, but become a proposal"`
	Proposed  []ProposedChange `json:"proposed,omitzero" doc:"All that approving a proposal would change on main as it is now"`
	PulledIn  []ProposedChange `json:"pulledIn,omitzero" doc:"Files of main that approving would make instructions, as a proposed file imports them, links to them or makes a skill of them. Each is shown as if it were added"`
	Truncated bool             `json:"truncated,omitempty" doc:"Conflicts or changes were left out for their number"`
}

// Conflict is one path that both sides changed. A side that has nothing there is nil.
type Conflict struct {
	Path   string        `json:"path"`
	Base   *ConflictFile `json:"base,omitempty" doc:"What both sides started from"`
	Main   *ConflictFile `json:"main,omitempty"`
	Kept   *ConflictFile `json:"kept,omitempty"`
	Merged *ConflictFile `json:"merged,omitempty" doc:"Both sides with conflict markers, when both are text"`
	Undone bool          `json:"undone,omitempty" doc:"Main had some of the kept change, and has undone it since. Only a choice that names the path brings it back"`
}

// ConflictFile is one version of a conflicting or proposed path.
type ConflictFile struct {
	Type       EntryType `json:"type" enum:"file,folder,symlink"`
	Commit     string    `json:"commit,omitempty" doc:"With path, where the files call finds it. Absent when a merge made it"`
	Path       string    `json:"path,omitempty" doc:"Differs from the conflict's path after a rename"`
	Size       int64     `json:"size"`
	LFS        bool      `json:"lfs,omitempty"`
	Binary     bool      `json:"binary,omitempty" doc:"It is neither UTF-8 nor UTF-16 text"`
	Executable bool      `json:"executable,omitempty"`
	Text       *string   `json:"text,omitempty" doc:"Absent for a folder, and for an LFS, binary or large file"`
}

// Side says what stays where both sides changed the same lines. The rest of the
// file is merged. A conflict that has no Merged text is decided as a whole.
type Side string

const (
	// SideMain is what main has.
	SideMain Side = "main"
	// SideKept is what the commit that did not land has.
	SideKept Side = "kept"
	// SideBoth is main's lines and then the kept commit's. It needs a text on each side.
	SideBoth Side = "both"
)

// PathSide keeps one side of one path.
type PathSide struct {
	Path string `json:"path"`
	Keep Side   `json:"keep" enum:"main,kept,both"`
}

// Resolution says how to resolve an item: with Dismiss alone, or with a choice
// for each conflicting path.
type Resolution struct {
	// Seen is the Version of the view that the choices were made on. When it is
	// empty, they are taken to be about main as of the item's Against.
	Seen string
	// Keep decides the paths that Sides and Files do not.
	Keep  Side
	Sides []PathSide
	// Files are merged files. They may also mend paths that do not conflict.
	Files []FileEdit
	// Dismiss drops all that the kept commit changes, or closes an item of another kind.
	Dismiss bool
	// IdempotencyKey makes a repeat of the request return the first result.
	IdempotencyKey string
}
