package journal

import (
	"context"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
)

// Directory is the part of the journal that belongs to no project: people,
// their credentials, and organisations. Its changes have one sequence of their
// own, and are a compare-and-swap like a project's writes.
type Directory interface {
	// Record stores the whole change in one durable transaction, or nothing.
	// ErrDuplicateWrite wins over ErrMoved.
	Record(ctx context.Context, change Change) error
	// DirectorySeq is the sequence number of the latest change, or 0.
	DirectorySeq(ctx context.Context) (int64, error)
	// Recorded finds a change by its id.
	Recorded(ctx context.Context, changeID string) (Recorded, error)
	// Audit returns the changes' events in order.
	Audit(ctx context.Context, after int64, limit int) ([]gitshelf.AuditEvent, error)

	// Account, like FindAccounts, takes an absorbed id for the account that absorbed it.
	Account(ctx context.Context, id string) (Account, error)
	// Accounts lists by id either the removed accounts or the others.
	Accounts(ctx context.Context, removed bool, after string, limit int) ([]Account, error)
	// FindAccounts returns, by id, the accounts whose id or subject is id, and
	// those whose verified email is email by [EmailKey]. Removed ones are
	// included, and an empty argument matches none.
	FindAccounts(ctx context.Context, id, email string) ([]Account, error)
	// MarkClaimsSeen moves ClaimsAt forward without an event. Nothing moves it back.
	MarkClaimsSeen(ctx context.Context, id string, at time.Time) error

	Secret(ctx context.Context, id string) (Secret, error)
	SecretByHash(ctx context.Context, hash []byte) (Secret, error)
	// Secrets lists by id the tokens of an account, or those of an organisation.
	Secrets(ctx context.Context, account, org string) ([]Secret, error)
	// ServiceSecrets lists the tokens of all organisations, by organisation and id.
	ServiceSecrets(ctx context.Context) ([]Secret, error)
	// MarkSecretUsed moves LastUsedAt forward, which a change never does.
	MarkSecretUsed(ctx context.Context, id string, at time.Time) error

	PublicKey(ctx context.Context, id string) (gitshelf.PublicKey, error)
	PublicKeyByFingerprint(ctx context.Context, fingerprint string) (gitshelf.PublicKey, error)
	// PublicKeys lists an account's keys by id.
	PublicKeys(ctx context.Context, account string) ([]gitshelf.PublicKey, error)
	// MarkPublicKeyUsed moves LastUsedAt forward, which a change never does.
	MarkPublicKeyUsed(ctx context.Context, id string, at time.Time) error

	// Members returns matching members in no particular order.
	Members(ctx context.Context, query MemberQuery) ([]Member, error)

	// Namespaces lists by name those of the trusted cluster that act for an organisation.
	Namespaces(ctx context.Context, org string) ([]string, error)

	// ServerSecret returns the sealed value of that name. If there is none, it
	// stores candidate first, so that all replicas agree.
	ServerSecret(ctx context.Context, name string, candidate []byte) ([]byte, error)
}

// Change is everything that one transaction of the directory stores.
type Change struct {
	// ID is unique among changes.
	ID string
	// Fingerprint identifies the request, to tell a repeat from a reused id.
	Fingerprint string
	// Event's Seq is one more than the DirectorySeq that the change was decided at.
	Event gitshelf.AuditEvent

	// These rows are inserted, or replace the row with the same id.
	Accounts []Account
	Secrets  []Secret
	// Members are those of organisations.
	Members []Member

	AddedKeys   []gitshelf.PublicKey
	RemovedKeys []string
	SigningKeys []SigningKey
	// OrgShelves replace the row of the same organisation.
	OrgShelves []OrgShelf

	AddedNamespaces, RemovedNamespaces []gitshelf.Namespace

	CredentialRows
	// WebhookRows are those of organisations.
	WebhookRows

	// Absorbed is stored after the rest, unless it is the zero value.
	Absorbed Absorption
}

// Absorption makes two accounts of one person into one. From's row goes, and
// its id becomes another name for Into, which gets its tokens, keys and
// memberships. Where both are members, the higher access stays. From must have
// absorbed none itself.
type Absorption struct{ From, Into string }

// Recorded is what remains of a change.
type Recorded struct {
	Fingerprint string
	Event       gitshelf.AuditEvent
}

// Account is a person's row. Its Admin is what an admin set, and leaves out
// those whom the server's settings name.
type Account struct {
	gitshelf.Account
	// Invited means that the account only holds the memberships of an email
	// address whose person has been neither added nor seen.
	Invited bool `json:"invited,omitempty"`
	// ClaimsAt is when the newest JWT that was seen was issued.
	ClaimsAt time.Time `json:"-"`
	// LastRemovedAt stays when the person is let back in.
	LastRemovedAt time.Time `json:"lastRemovedAt,omitzero"`
}

// Secret is a personal or service token's row.
type Secret struct {
	gitshelf.Secret
	// Hash is the SHA-256 of its value.
	Hash []byte
}

// Scope is an organisation or a project: exactly one field is set.
type Scope struct{ Org, ProjectUID string }

// Principal is a person or a group: exactly one field is set.
type Principal struct{ Account, Group string }

// Member is a membership's row. Storing one without Access deletes it.
type Member struct {
	Scope
	Principal
	Access gitshelf.Access
}

// MemberQuery selects the members that are in one of Scopes and are one of
// Principals. An empty list leaves that side open, and two match nothing.
type MemberQuery struct {
	Scopes     []Scope
	Principals []Principal
}

// EmailKey is what two spellings of an address share. Only ASCII is folded,
// since Unicode's rules would make the Kelvin sign someone else's k.
func EmailKey(email string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, email)
}

// Sessions keeps who is signed in to the cockpit. No event records a session.
type Sessions interface {
	// AddSession also drops those that had expired when it was created.
	AddSession(ctx context.Context, session Session) error
	// Session finds a session, expired or not.
	Session(ctx context.Context, hash []byte) (Session, error)
	// TakeSession removes a session and returns it. Of several callers, all but
	// one get ErrNotFound.
	TakeSession(ctx context.Context, hash []byte) (Session, error)
}

// Session is a browser's sign-in, or a link that gives one.
type Session struct {
	// Hash is derived from the secret that the browser holds.
	Hash []byte `json:"-"`
	// Credential is the id of what was signed in with.
	Credential string `json:"credential"`
	// Account is empty for the admin token.
	Account string `json:"account,omitempty"`
	// AdminProof ties a session of the admin token to that token's value.
	AdminProof []byte `json:"adminProof,omitempty"`
	// SealedLink is in the row that lets a repeated request get the same link.
	SealedLink []byte `json:"sealedLink,omitempty"`
	// SealedReceipt is in a row of package receipts, which signs nobody in.
	SealedReceipt []byte    `json:"sealedReceipt,omitempty"`
	CreatedAt     time.Time `json:"createdAt"`
	ExpiresAt     time.Time `json:"expiresAt"`
}

// Settings describe the installation, and so stay out of a backup.
type Settings interface {
	// Setting is empty when it was never set.
	Setting(ctx context.Context, name string) (string, error)
	// SwapSetting fails with ErrMoved unless the setting has the old value.
	SwapSetting(ctx context.Context, name, old, value string) error
}

// Sealed is the part of the journal that holds what the master key seals.
type Sealed interface {
	// PutVaultItem stores a sealed value under a new id, or replaces that of an old one.
	PutVaultItem(ctx context.Context, id string, sealed []byte) error
	VaultItem(ctx context.Context, id string) ([]byte, error)
	// DeleteVaultItem succeeds when there is no such item.
	DeleteVaultItem(ctx context.Context, id string) error

	// Reseal replaces every vault item, signing key and server secret by what
	// change makes of it, in one transaction. A nil result leaves the value as
	// it is. It returns how many it replaced.
	Reseal(ctx context.Context, change func(purpose string, sealed []byte) ([]byte, error)) (int, error)
}

// VaultPurpose is what a vault item is sealed for.
func VaultPurpose(id string) string { return "vault item " + id }

// SigningKeyPurpose is what a signing key is sealed for.
func SigningKeyPurpose(id string) string { return "signing key " + id }

// ServerSecretPurpose is what a server secret is sealed for.
func ServerSecretPurpose(name string) string { return "server secret " + name }
