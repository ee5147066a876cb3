package gitshelf

import (
	"time"
)

// DemandState says whether a demand can still get tokens.
type DemandState string

// A demand opens with its first token, and closes for good.
const (
	DemandOpen   DemandState = "open"
	DemandClosed DemandState = "closed"
)

// Demand is one unit of work on a project.
type Demand struct {
	ID          string      `json:"id"`
	Title       string      `json:"title,omitempty" doc:"What the work is, in one line"`
	Description string      `json:"description,omitempty" doc:"More about the work. A brief searches by this and the title"`
	State       DemandState `json:"state" enum:"open,closed"`
	Person      Person      `json:"person,omitzero" doc:"The first person that one of its tokens named"`
	PushCount   int         `json:"pushCount"`
	LeftLesson  bool        `json:"leftLesson" doc:"Whether it added to or changed memory/"`
	OpenedAt    time.Time   `json:"openedAt"`
	LastPushAt  time.Time   `json:"lastPushAt,omitzero"`
	ClosedAt    time.Time   `json:"closedAt,omitzero"`
}

// DemandView is a demand with what it did.
type DemandView struct {
	Demand
	Pushes  []Event `json:"pushes" doc:"Its latest push events, oldest first. Read the events with ?demand= for all of them"`
	Lessons []Event `json:"lessons" doc:"Its latest lesson.recorded events, oldest first"`
	Parked  []Ref   `json:"parked,omitzero" doc:"Work that its sandboxes never pushed"`

	Branches     []PublishedBranch `json:"branches,omitzero" doc:"The branches that its sandboxes published, the latest first"`
	PullRequests []PullRequest     `json:"pullRequests,omitzero" doc:"Their pull requests, each as a sandbox last saw it, the latest first"`
	Unverified   bool              `json:"unverified,omitempty" doc:"Some of those were reported with the demand's own token, which its agent holds too"`
}

// ClosedDemand is the answer to closing one.
type ClosedDemand struct {
	Demand
	Sandboxes []string `json:"sandboxes,omitempty" doc:"Its sandboxes that were running. Each may save its work once more"`
}

// The events of parked work, which set Ref, Before and After.
const (
	EventWorkParked   EventType = "work.parked"
	EventWorkUnparked EventType = "work.unparked"
)

// RevertRequest asks to undo what a demand landed.
type RevertRequest struct {
	DryRun bool `json:"dryRun,omitempty" doc:"Only say what would change"`
	// IdempotencyKey makes a repeat of the request return the first result.
	IdempotencyKey string `json:"-"`
}

// Revert says how much of a demand was undone.
type Revert struct {
	Demand  string       `json:"demand"`
	Landing string       `json:"landing,omitempty" doc:"Absent for a dry run, and when nothing changes"`
	Paths   []PathChange `json:"paths" doc:"What the revert does to main"`
	Skipped []string     `json:"skipped" doc:"Files that others changed since, and that stay as they are"`
}

// How long a demand token lasts.
const (
	DefaultTokenTTL = 15 * time.Minute
	MaxTokenTTL     = 24 * time.Hour
)

// Access is what a credential may do to a project.
type Access string

// Each level includes the ones before it. A demand token never has AccessAdmin.
const (
	AccessRead  Access = "read"
	AccessWrite Access = "write"
	AccessAdmin Access = "admin"
)

// Person is the human on whose behalf work is done.
type Person struct {
	Name  string `json:"name"`
	Email string `json:"email"`
	ID    string `json:"id,omitempty" doc:"The platform's own id for this person"`
}

// Actor is who made a write, as the server verified it from the credential.
type Actor struct {
	Person Person `json:"person,omitzero"`
	Demand string `json:"demand,omitempty"`
	Agent  string `json:"agent,omitempty"`
	Token  string `json:"token,omitempty" doc:"The credential's id, never its secret. Absent when the server acted by itself"`
}

// TokenRequest asks for a token that opens one project for one demand.
type TokenRequest struct {
	Demand string
	// Title and Description say what the demand is about, and its brief searches
	// by them. Each replaces the demand's own unless it is empty.
	Title       string `json:",omitempty"`
	Description string `json:",omitempty"`
	Person      Person
	// Agent names the agent thread.
	Agent  string
	Access Access
	// TTL is DefaultTokenTTL when zero.
	TTL time.Duration
	// Paths are the files and folders of a shelf that the token may write.
	// Nil allows all but other demands' folders.
	Paths []string
	// Pod, unless zero, binds the grant to a pod of the cluster that the server trusts. The grant
	// then has no secret: that pod's ServiceAccount token opens it. TTL is PodGrantTTL when zero.
	Pod Pod `json:",omitzero"`
	// IdempotencyKey makes a repeat of the request return the first result.
	IdempotencyKey string
}

// Token describes a grant. It never holds the secret.
type Token struct {
	ID        string    `json:"id"`
	Demand    string    `json:"demand"`
	Person    Person    `json:"person,omitzero"`
	Agent     string    `json:"agent,omitempty"`
	Access    Access    `json:"access" enum:"read,write"`
	Paths     []string  `json:"paths,omitempty"`
	Pod       Pod       `json:"pod,omitzero" doc:"The one pod whose ServiceAccount token opens it"`
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt"`
	RevokedAt time.Time `json:"revokedAt,omitzero"`
	// IssuedBy is zero for a grant that a release without this field last stored.
	IssuedBy Actor `json:"issuedBy,omitzero" doc:"Who last minted or renewed it. It ends when that credential is revoked or may not mint"`
}

// IssuedToken is a new grant with its secret.
type IssuedToken struct {
	ID        string    `json:"id"`
	Token     string    `json:"token" doc:"The secret: git's password and the API's Bearer token. Empty for a grant that is bound to a pod"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// Identity is what the server makes of a credential.
type Identity struct {
	Actor     Actor     `json:"actor"`
	Access    Access    `json:"access,omitempty" enum:"read,write,admin" doc:"Absent for a person who is no server admin: their memberships decide"`
	Project   string    `json:"project,omitempty" doc:"The one project that a demand token opens"`
	Paths     []string  `json:"paths,omitempty"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	Account   string    `json:"account,omitempty" doc:"A person's id"`
	Org       string    `json:"org,omitempty" doc:"The one organisation that a service token opens"`
	Admin     bool      `json:"admin,omitempty" doc:"Whether it administers the whole server"`
	Groups    []string  `json:"groups,omitempty"`
}
