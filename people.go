package gitshelf

import (
	"time"
)

// How long a personal or service token lasts.
const (
	DefaultSecretTTL = 90 * 24 * time.Hour
	MaxSecretTTL     = 365 * 24 * time.Hour
)

// What the value of a personal or service token starts with.
const (
	PersonalTokenPrefix = "gsp_"
	ServiceTokenPrefix  = "gss_"
)

// Account is a person whom the server knows.
type Account struct {
	ID            string    `json:"id"`
	Name          string    `json:"name"`
	Email         string    `json:"email,omitempty"`
	EmailVerified bool      `json:"emailVerified" doc:"The issuer or an admin vouches for the email. Otherwise it is only shown"`
	EmailAssumed  bool      `json:"emailAssumed,omitempty" doc:"The email is verified only for as long as the server trusts its domain"`
	Issuer        string    `json:"issuer,omitempty" doc:"Absent until the person signs in through OIDC"`
	Subject       string    `json:"subject,omitempty"`
	Groups        []string  `json:"groups,omitempty" doc:"As last seen in a JWT of the issuer"`
	Admin         bool      `json:"admin" doc:"Whether the person administers the whole server"`
	CreatedAt     time.Time `json:"createdAt"`
	RemovedAt     time.Time `json:"removedAt,omitzero"`
}

// Person returns the account as writes are attributed to it. An email that
// nobody verified is left out.
func (a Account) Person() Person {
	person := Person{ID: a.ID, Name: a.Name}
	if a.EmailVerified {
		person.Email = a.Email
	}
	return person
}

// AccountRequest adds a person, or lets a removed one back in.
type AccountRequest struct {
	Name  string `json:"name" example:"Your Name"`
	Email string `json:"email" example:"you@example.com"`
	Admin bool   `json:"admin,omitempty" doc:"Whether the person administers the whole server"`
}

// Secret describes a personal or service token. It never holds the value.
type Secret struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Account    string    `json:"account,omitempty" doc:"Whose personal token it is"`
	Org        string    `json:"org,omitempty" doc:"The organisation that a service token opens"`
	CreatedAt  time.Time `json:"createdAt"`
	ExpiresAt  time.Time `json:"expiresAt"`
	LastUsedAt time.Time `json:"lastUsedAt,omitzero" doc:"To the minute"`
	RevokedAt  time.Time `json:"revokedAt,omitzero"`
	CreatedBy  Actor     `json:"createdBy,omitzero"`

	DemandTokens int `json:"demandTokens,omitempty" doc:"In a list, how many live demand tokens it last minted or renewed. Revoking it ends them"`
}

// Member gives a person or a group access to an organisation or a project.
type Member struct {
	Scope   string `json:"scope" doc:"org, or org/name"`
	Account string `json:"account,omitempty"`
	Group   string `json:"group,omitempty" doc:"A value of the issuer's groups claim"`
	Person  Person `json:"person,omitzero" doc:"The account, for display"`
	Access  Access `json:"access" enum:"read,write,admin"`
}

// PublicKey is a person's SSH key.
type PublicKey struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Fingerprint string    `json:"fingerprint" doc:"As ssh-keygen -l prints it"`
	Key         string    `json:"key" doc:"Its type and base64, as in authorized_keys"`
	Account     string    `json:"account"`
	CreatedAt   time.Time `json:"createdAt"`
	LastUsedAt  time.Time `json:"lastUsedAt,omitzero" doc:"To the minute"`
}

// LoginInfo says how to sign in to a server. It is empty without OIDC.
type LoginInfo struct {
	Issuer   string   `json:"issuer,omitempty"`
	ClientID string   `json:"clientId,omitempty" doc:"The public client to sign in with. Its ID tokens are accepted"`
	Audience string   `json:"audience,omitempty" doc:"JWTs for this audience are accepted"`
	Scopes   []string `json:"scopes,omitempty"`

	ExactScopes  bool   `json:"exactScopes,omitempty" doc:"The operator chose the scopes. Otherwise leave offline_access out if the issuer does not list it"`
	ClientSecret string `json:"clientSecret,omitempty" doc:"For an issuer that asks one of a public client. It is not confidential"`
	CallbackPort uint16 `json:"callbackPort,omitempty" doc:"The loopback port that the client's redirect is registered with. Absent means any"`
}

// The types of audit events beyond the three of members, with the field that each sets.
const (
	EventPersonAdded    EventType = "person.added"    // Account
	EventPersonUpdated  EventType = "person.updated"  // Account
	EventPersonRemoved  EventType = "person.removed"  // Account
	EventPersonRestored EventType = "person.restored" // Account

	EventSecretCreated EventType = "secret.created" // Secret
	EventSecretRevoked EventType = "secret.revoked" // Secret

	EventKeyAdded   EventType = "key.added"   // Key
	EventKeyRemoved EventType = "key.removed" // Key

	EventSigningKeyRotated EventType = "signing-key.rotated" // SigningKey
	EventMasterKeyRotated  EventType = "master-key.rotated"
)

// AuditEvent records a write that belongs to no project.
type AuditEvent struct {
	Seq   int64     `json:"seq" doc:"Per server, from 1, without gaps"`
	Type  EventType `json:"type"`
	Time  time.Time `json:"time"`
	Actor Actor     `json:"actor"`

	Account    *Account    `json:"account,omitempty"`
	Secret     *Secret     `json:"secret,omitempty"`
	Key        *PublicKey  `json:"key,omitempty"`
	Member     *Member     `json:"member,omitempty"`
	Credential *Credential `json:"credential,omitempty"`
	Webhook    *Webhook    `json:"webhook,omitempty"`
	OrgShelf   *OrgShelf   `json:"orgShelf,omitempty"`
	Namespace  *Namespace  `json:"namespace,omitempty"`
	Restore    *Restore    `json:"restore,omitempty"`
	SigningKey string      `json:"signingKey,omitempty" doc:"The id of the key that signs from now on"`
}

// CockpitLink signs one browser in to the cockpit, once.
type CockpitLink struct {
	URL       string    `json:"url" doc:"Its fragment is a secret. Only a path, if the server has no public URL that a browser resolves"`
	ExpiresAt time.Time `json:"expiresAt"`
}
