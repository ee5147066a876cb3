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

// Project is one hosted repository and its settings.
type Project struct {
	Name          string       `json:"name" doc:"org/name, in lower case"`
	UID           string       `json:"uid" doc:"Tells this project from an earlier one of the same name"`
	Kind          Kind         `json:"kind" enum:"shelf,plain"`
	Authors       AuthorPolicy `json:"authors" enum:"enforce,flag" doc:"What a shelf does with commits by someone other than the token's person"`
	DefaultBranch string       `json:"defaultBranch"`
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
	Authors       AuthorPolicy `json:"authors,omitempty" doc:"enforce or flag"`
	DefaultBranch string       `json:"defaultBranch,omitempty" doc:"Plain projects only"`
}
