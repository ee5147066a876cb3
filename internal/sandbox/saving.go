package sandbox

import (
	"regexp"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// DefaultSaveEvery is the time between saves unless a workspace says otherwise.
const DefaultSaveEvery = 30 * time.Second

// Saving says how a sandbox's work is saved: to its project, or without one to its scratch folder.
type Saving struct {
	Every time.Duration `json:"every"`
	// Persist lists folders and files of Home. Each starts with ~/.
	Persist []string `json:"persist,omitempty"`
	// SandboxUID is the same at each start.
	SandboxUID string `json:"sandboxUid"`
	// Restore is set when the sandbox has run before, in folders that are gone.
	Restore bool `json:"restore,omitempty"`
	// Expected is set if a save held its work, or what it persists, when it stopped.
	Expected bool `json:"expected,omitempty"`
	// Earlier is the file of its last save, in a sandbox of no project. Its name is the save's id.
	Earlier string `json:"earlier,omitempty"`
}

// SaveStatus is how a sandbox's saving stands.
type SaveStatus struct {
	ID string `json:"id"`
	// SavedAt is the last time at which the save had all the work, but for LeftOut.
	SavedAt   time.Time `json:"savedAt,omitzero"`
	Bytes     int64     `json:"bytes,omitempty"`
	HoldsWork bool      `json:"holdsWork,omitempty"`
	LeftOut   []string  `json:"leftOut,omitempty"`
	// Incomplete is set while one of LeftOut is a repository that cannot be read.
	Incomplete bool `json:"incomplete,omitempty"`
	// ReplacesEarlier is set once the save has all of the one that was restored.
	ReplacesEarlier bool `json:"replacesEarlier,omitempty"`
	// Failure says why changes since SavedAt are not saved, or is "".
	Failure string `json:"failure,omitempty"`
	// ServerAway is set if the last try did not reach the server, even with nothing to send.
	ServerAway bool `json:"serverAway,omitempty"`
}

var saveID = regexp.MustCompile(`^[a-z0-9]{1,64}$`)

// IsSound holds a status that came out of a sandbox to what the helper writes, as its id becomes a file's name.
func (s SaveStatus) IsSound() bool {
	return saveID.MatchString(s.ID) && s.Bytes >= 0 && len(s.LeftOut) <= wire.MaxLeftOut
}

// NotSaved comes before the Failure in Unsaved.
const NotSaved = " is not saved: "

// Unsaved says what is lost if the sandbox's folders go now, or returns "".
func (s SaveStatus) Unsaved() string {
	var losses []string
	switch {
	case s.Failure == "":
	case s.SavedAt.IsZero():
		losses = append(losses, "no save of it is known, so whatever it did"+NotSaved+s.Failure)
	default:
		losses = append(losses, "whatever it did after its last save, at "+s.SavedAt.UTC().Format(time.RFC3339)+","+NotSaved+s.Failure)
	}
	if len(s.LeftOut) > 0 {
		losses = append(losses, "its save of "+s.SavedAt.UTC().Format(time.RFC3339)+" leaves out "+strings.Join(s.LeftOut, "; "))
	}
	return strings.Join(losses, "; and ")
}

// Finished says where a sandbox's work is at its end.
type Finished struct {
	// Parked is the answer of ParkCommand.
	Parked Reply[string] `json:"parked"`
	Save   SaveStatus    `json:"save"`
}
