package wire

import "github.com/gitshelf/gitshelf"

// Me stands for the caller where a person is asked for.
const Me = "me"

// AccountList is one page of people, oldest first.
type AccountList struct {
	People []gitshelf.Account `json:"people"`
	Next   string             `json:"next,omitempty" doc:"Pass as after to read on; absent on the last page"`
}

// AccountSettings changes a person.
type AccountSettings struct {
	Admin bool `json:"admin" doc:"Whether the person administers the whole server"`
}

// SecretRequest asks for a personal or service token.
type SecretRequest struct {
	Name string `json:"name,omitempty" example:"laptop" doc:"What it is for"`
	TTL  string `json:"ttl,omitempty" example:"30d" doc:"90d by default, 365d at most"`
}

// SecretList is personal or service tokens, oldest first.
type SecretList struct {
	Tokens []gitshelf.Secret `json:"tokens"`
}

// KeyRequest registers an SSH key.
type KeyRequest struct {
	Name string `json:"name,omitempty" doc:"The key's comment when absent"`
	Key  string `json:"key" doc:"One line as in authorized_keys, without options"`
}

// KeyList is a person's SSH keys, oldest first.
type KeyList struct {
	Keys []gitshelf.PublicKey `json:"keys"`
}

// MemberRequest sets exactly one of Person and Group.
type MemberRequest struct {
	Person string          `json:"person,omitempty" doc:"An account id, an email address or me"`
	Group  string          `json:"group,omitempty" doc:"A value of the issuer's groups claim"`
	Access gitshelf.Access `json:"access" doc:"read, write or admin"`
}

// MemberList is the members of one organisation or project: groups, then people.
type MemberList struct {
	Members []gitshelf.Member `json:"members"`
}

// AuditList is one page of audit events, oldest first.
type AuditList struct {
	Events []gitshelf.AuditEvent `json:"events"`
	Next   string                `json:"next,omitempty" doc:"Pass as after to read on; absent on the last page"`
}

// EmailProof lets the server read the identity provider's userinfo.
type EmailProof struct {
	AccessToken string `json:"accessToken" doc:"The one that the provider sent with the JWT"`
}
