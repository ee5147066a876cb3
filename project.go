package gitshelf

import "time"

// UndeleteWindow is how long a deleted project can be restored.
const UndeleteWindow = 7 * 24 * time.Hour

// Kind says which rules a project's repository follows.
type Kind string

const (
	// KindShelf has a fixed layout, a manifest, and a main that the server merges into.
	KindShelf Kind = "shelf"
	// KindPlain is an ordinary git repository.
	KindPlain Kind = "plain"
)

// AuthorPolicy says what a shelf does with a new commit whose author is not
// the person that the token names.
type AuthorPolicy string

const (
	// AuthorsEnforce refuses the push.
	AuthorsEnforce AuthorPolicy = "enforce"
	// AuthorsFlag accepts the push and marks the commit in its event.
	AuthorsFlag AuthorPolicy = "flag"
)

// SecretScan says whether a shelf refuses a push that holds a credential.
type SecretScan string

// The settings. A new shelf has the scan on.
const (
	SecretScanOn  SecretScan = "on"
	SecretScanOff SecretScan = "off"
)

// Project is one hosted repository and its settings.
type Project struct {
	Name          string       `json:"name" doc:"org/name, in lower case"`
	UID           string       `json:"uid" doc:"Tells this project from an earlier one of the same name"`
	Kind          Kind         `json:"kind" enum:"shelf,plain"`
	Authors       AuthorPolicy `json:"authors" enum:"enforce,flag" doc:"What a shelf does with commits by someone other than the token's person"`
	Rules         RulePolicy   `json:"rules,omitempty" enum:"review,open" doc:"Whether a demand's change to a shelf's instructions waits for a person"`
	SecretScan    SecretScan   `json:"secretScan,omitempty" enum:"on,off" doc:"Whether a shelf refuses a push that holds a credential"`
	SecretPaths   []string     `json:"secretPaths,omitempty" doc:"The files and folders in which a shelf allows credentials"`
	DefaultBranch string       `json:"defaultBranch"`
	OrgRules      OrgRules     `json:"orgRules,omitempty" enum:"on,off" doc:"Whether a shelf takes its organisation's rules; absent means on"`
	Quota         Quota        `json:"quota,omitempty" doc:"Its own limit in bytes, or -1 for none; absent when the server's default holds"`
	CloneURL      string       `json:"cloneUrl,omitempty"`
	SSHURL        string       `json:"sshUrl,omitempty" doc:"Absent when the server does not serve SSH"`
	Seq           int64        `json:"seq" doc:"Sequence number of the latest event"`
	CreatedAt     time.Time    `json:"createdAt"`
	DeletedAt     time.Time    `json:"deletedAt,omitzero"`
}

// ProjectRequest asks for a new project.
type ProjectRequest struct {
	Name string `json:"name" doc:"org/name" example:"acme/app"`
	Kind Kind   `json:"kind,omitempty" doc:"shelf (the default) or plain"`
}

// ProjectSettings changes a project. An empty field stays as it is.
type ProjectSettings struct {
	Authors         AuthorPolicy `json:"authors,omitempty" doc:"enforce or flag"`
	DefaultBranch   string       `json:"defaultBranch,omitempty" doc:"Plain projects only"`
	SecretScan      SecretScan   `json:"secretScan,omitempty" doc:"on or off; shelves only"`
	Rules           RulePolicy   `json:"rules,omitempty" doc:"review or open; shelves only"`
	AllowSecrets    []string     `json:"allowSecrets,omitempty" doc:"Files and folders to add to secretPaths"`
	DisallowSecrets []string     `json:"disallowSecrets,omitempty" doc:"Entries to take out of secretPaths"`
	OrgRules        OrgRules     `json:"orgRules,omitempty" doc:"on or off; shelves only"`
}
