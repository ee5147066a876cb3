package gitshelf

import "time"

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
	Person Person
	// Agent names the agent thread.
	Agent  string
	Access Access
	// TTL is DefaultTokenTTL when zero.
	TTL time.Duration
	// Paths are the files and folders of a shelf that the token may write.
	// Nil allows all but other demands' folders.
	Paths []string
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
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt"`
	RevokedAt time.Time `json:"revokedAt,omitzero"`
	// IssuedBy is zero for a grant that a release without this field last stored.
	IssuedBy Actor `json:"issuedBy,omitzero" doc:"Who last minted or renewed it. It ends when that credential is revoked or may not mint"`
}

// IssuedToken is a new grant with its secret.
type IssuedToken struct {
	ID        string    `json:"id"`
	Token     string    `json:"token" doc:"The secret: git's password and the API's Bearer token"`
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
