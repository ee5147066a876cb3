package gitshelf

import "time"

// The events of a project's mirrors, and the audit events of shared credentials.
const (
	EventMirrorAdded         EventType = "mirror.added"          // Mirror
	EventMirrorUpdated       EventType = "mirror.updated"        // Mirror, and Forced
	EventMirrorSyncRequested EventType = "mirror.sync-requested" // Mirror, and Forced
	EventMirrorRemoved       EventType = "mirror.removed"        // Mirror

	EventCredentialSet     EventType = "credential.set"     // Credential
	EventCredentialRemoved EventType = "credential.removed" // Credential
)

const (
	// AttentionMirrorDiverged is a ref on which a remote has work that the project lacks.
	AttentionMirrorDiverged AttentionKind = "mirror-diverged"
	// AttentionMirrorFailed is a remote that refuses a ref, or cannot be used at all.
	AttentionMirrorFailed AttentionKind = "mirror-failed"
)

// CredentialKind is how a mirror signs in to its remote. Expect more kinds.
type CredentialKind string

// The kinds. An SSH key needs an ssh URL, and the others an https one.
const (
	CredentialToken     CredentialKind = "token"
	CredentialSSHKey    CredentialKind = "sshKey"
	CredentialGitHubApp CredentialKind = "githubApp"
)

// Mirror is a remote that a project's heads and tags are pushed on to. It never
// holds a secret.
type Mirror struct {
	Name       string         `json:"name"`
	URL        string         `json:"url"`
	Auth       CredentialKind `json:"auth,omitempty" doc:"The kind of its own credential: token, sshKey or githubApp"`
	Credential string         `json:"credential,omitempty" doc:"The organisation's credential that it uses instead"`
	PublicKey  string         `json:"publicKey,omitempty" doc:"The public half of its own deploy key"`
	CreatedAt  time.Time      `json:"createdAt"`
}

// MirrorState says how a mirror stands. Expect more states than are listed here.
type MirrorState string

const (
	// MirrorSynced means that the remote has every head and tag.
	MirrorSynced MirrorState = "synced"
	// MirrorPending means that a push is under way.
	MirrorPending MirrorState = "pending"
	// MirrorDiverged means that a ref waits, because the remote has other work on it.
	MirrorDiverged MirrorState = "diverged"
	// MirrorFailing means that the last try failed, for one ref or for all.
	MirrorFailing MirrorState = "failing"
)

// MirrorStatus is a mirror and how far it has got.
type MirrorStatus struct {
	Mirror
	State      MirrorState  `json:"state" doc:"synced, pending, diverged or failing"`
	Commit     string       `json:"commit,omitempty" doc:"The last commit of the default branch that reached the remote"`
	SyncedAt   time.Time    `json:"syncedAt,omitzero" doc:"When the remote last had everything"`
	LagSeconds float64      `json:"lagSeconds" doc:"How long the oldest write that it lacks has waited"`
	LastError  string       `json:"lastError" doc:"What went wrong in the last try; empty if nothing did"`
	Cause      string       `json:"cause,omitempty" doc:"One word for it, such as credential, moved or diverged"`
	Fix        string       `json:"fix,omitempty" doc:"What a person can do about it"`
	Stopped    []StoppedRef `json:"stopped,omitempty" doc:"The refs that wait while the others go on"`
	TriedSeq   int64        `json:"triedSeq" doc:"The last finished try covered the project's writes up to this one"`
}

// StoppedRef is a ref that a mirror cannot move.
type StoppedRef struct {
	Ref     string `json:"ref"`
	Remote  string `json:"remote,omitempty" doc:"Its value on the remote"`
	Cause   string `json:"cause"`
	Message string `json:"message"`
}

// MirrorSecret is a credential on its way in. Set at most one of Token, SSHKey,
// GenerateKey and GitHubApp.
type MirrorSecret struct {
	Token       string     `json:"token,omitempty" doc:"Sent as the password, over https"`
	Username    string     `json:"username,omitempty" doc:"Goes with token, for a forge that minds the name"`
	SSHKey      string     `json:"sshKey,omitempty" doc:"A private key without a passphrase"`
	GenerateKey bool       `json:"generateKey,omitempty" doc:"Have the server make a new deploy key"`
	GitHubApp   *GitHubApp `json:"githubApp,omitempty"`
}

// GitHubApp is one installation of a GitHub App.
type GitHubApp struct {
	AppID          int64  `json:"appId"`
	InstallationID int64  `json:"installationId"`
	PrivateKey     string `json:"privateKey" doc:"The app's RSA key, in PEM"`
	APIURL         string `json:"apiUrl,omitempty" doc:"By default https://api.github.com for github.com, and else https://HOST/api/v3"`
}

// MirrorRequest adds a mirror or changes it. Without a secret or a Credential,
// a mirror keeps the one that it has, and a new one over ssh gets a deploy key.
type MirrorRequest struct {
	URL string `json:"url" doc:"An https or ssh URL. A token in it moves to the vault"`
	MirrorSecret
	Credential string `json:"credential,omitempty" doc:"The name of one of the organisation's credentials"`
	KnownHosts string `json:"knownHosts,omitempty" doc:"The host's keys, as in OpenSSH's known_hosts. Kept when absent"`
	Force      bool   `json:"force,omitempty" doc:"Overwrite, once, what the remote now has on the project's heads and tags"`
}

// MirrorSync asks for a try now.
type MirrorSync struct {
	Force bool   `json:"force,omitempty" doc:"Overwrite, once, the values that are reported as diverged"`
	Ref   string `json:"ref,omitempty" doc:"Limits force to this ref, such as refs/heads/main"`
	Over  string `json:"over,omitempty" doc:"Limits force to a remote value that starts with this"`
}

// Credential describes a mirror credential that an organisation's projects
// share. It never holds the secret.
type Credential struct {
	Org       string         `json:"org"`
	Name      string         `json:"name"`
	Kind      CredentialKind `json:"kind" doc:"token, sshKey or githubApp"`
	Match     string         `json:"match" doc:"It serves only the repositories under this host and path"`
	PublicKey string         `json:"publicKey,omitempty" doc:"The public half of an SSH key"`
	UpdatedAt time.Time      `json:"updatedAt"`
}

// CredentialRequest adds a shared credential or rotates it.
type CredentialRequest struct {
	Match string `json:"match,omitempty" example:"github.com/acme/" doc:"The host and folders that it may be sent to. Kept when absent"`
	MirrorSecret
}
