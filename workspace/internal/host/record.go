package host

import (
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

const recordVersion = 1

// record is all that is known of a sandbox. Whatever is about to be made is
// written here first, so any process can undo the work of one that was killed.
// It holds no secret.
type record struct {
	Version int `json:"version"`
	// UID tells it from an earlier sandbox of the same name.
	UID       string    `json:"uid"`
	Executor  string    `json:"executor"`
	Plan      plan.Plan `json:"plan"`
	Server    string    `json:"server,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	// ProjectUID tells the plan's project from a later one of its name. Older records lack it.
	ProjectUID string `json:"projectUid,omitempty"`

	State  gitshelf.SandboxState `json:"state"`
	Reason string                `json:"reason,omitempty"`
	// Fallback is the state that a start leaves if it fails.
	Fallback gitshelf.SandboxState `json:"fallback,omitempty"`
	// Closing is set while it runs only to be searched for work.
	Closing bool `json:"closing,omitempty"`
	// Ending is set from the decision to stop it until that is done.
	Ending *ending `json:"ending,omitempty"`

	// Start is the id of its Box, or "" when it has none.
	Start string `json:"start,omitempty"`
	// HoldsWork is set while its folders may hold what exists nowhere else.
	HoldsWork bool   `json:"holdsWork,omitempty"`
	Parked    string `json:"parked,omitempty"`
	// Saves is set if its last start saved as it ran. One by an older release did not.
	Saves bool `json:"saves,omitempty"`
	// Save is its last save when its folders went, and Unsaved what went with them or did not come back.
	Save    lastSave `json:"save,omitzero"`
	Unsaved string   `json:"unsaved,omitempty"`
	// Slots is in the order of the plan's, and empty while it borrows no cache.
	Slots      []attachment `json:"slots,omitempty"`
	Grant      grant        `json:"grant,omitzero"`
	ExitStatus *int         `json:"exitStatus,omitempty"`
	Upkeep     upkeep       `json:"upkeep,omitzero"`
}

type lastSave struct {
	ID        string    `json:"id"`
	At        time.Time `json:"at"`
	HoldsWork bool      `json:"holdsWork,omitempty"`
}

// withWork returns the id, or "" if the save holds no work.
func (s lastSave) withWork() string {
	if s.HoldsWork {
		return s.ID
	}
	return ""
}

// attachment is a slot while it borrows a cache.
type attachment struct {
	Cache  string `json:"cache"`
	Review string `json:"review,omitempty"`
	// StoreEntries are the matches of the entries that cover its LFS stores.
	StoreEntries  []string `json:"storeEntries,omitempty"`
	HasSubmodules bool     `json:"hasSubmodules,omitempty"`
}

// ending is how a sandbox stops.
type ending struct {
	State  gitshelf.SandboxState `json:"state"`
	Reason string                `json:"reason,omitempty"`
	// Event goes to the project's journal, unless it is "".
	Event gitshelf.SandboxState `json:"event,omitempty"`
	// Key makes a repeated report count once.
	Key     string `json:"key"`
	Discard bool   `json:"discard,omitempty"`
	// Unsaved is the work that goes with the folders.
	Unsaved string `json:"unsaved,omitempty"`
}

// upkeep is what a keeper needs to know of the process that started the sandbox.
type upkeep struct {
	CAFile        string        `json:"caFile,omitempty"`
	FetchInterval time.Duration `json:"fetchInterval,omitempty"`
	// Variables names those of keptTokens that were set.
	Variables []string `json:"variables,omitempty"`
	// Keeper is the id of the present one, which goes when this changes.
	Keeper string `json:"keeper,omitempty"`
	// Lacks is what that one has to do without, or "".
	Lacks string `json:"lacks,omitempty"`
}

// unfinished reports that an operation is under way, or was cut short.
func (r record) unfinished() bool {
	return r.State == gitshelf.SandboxStarting || r.State == gitshelf.SandboxDeleted || r.Closing || r.Ending != nil
}

func (r record) needsKeeper() bool {
	return r.State != gitshelf.SandboxDeleted && (r.State == gitshelf.SandboxReady || r.unfinished())
}

func (r record) report(state gitshelf.SandboxState, reason string) *gitshelf.SandboxReport {
	report := &gitshelf.SandboxReport{
		Name: r.Plan.Name, State: state, Demand: r.Plan.Demand, Workspace: r.Plan.Workspace, Executor: r.Executor, Reason: reason,
		UID: r.UID,
	}
	if state == gitshelf.SandboxSuspended || state == gitshelf.SandboxDeleted {
		report.Parked, report.SavedAt, report.Saved = r.Parked, r.Save.At, r.Save.withWork()
	}
	return report
}
