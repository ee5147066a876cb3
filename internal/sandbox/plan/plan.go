// Package plan describes one run of a workspace, with every slot bound and
// admitted by the fence. A plan names its secrets and holds none, so it is
// stored with its sandbox.
package plan

import (
	"time"

	"github.com/gitshelf/gitshelf"
)

// Plan is all that an executor needs to make a sandbox.
type Plan struct {
	Name string `json:"name"`
	// Workspace is the name of the definition.
	Workspace string `json:"workspace"`
	// Project and Demand are empty in a sandbox with no shelf.
	Project string          `json:"project,omitempty"`
	Demand  string          `json:"demand,omitempty"`
	Person  gitshelf.Person `json:"person,omitzero"`
	Token   Token           `json:"token,omitzero"`

	// Branch is empty when there is no slot.
	Branch    string `json:"branch,omitempty"`
	ReviewSHA string `json:"reviewSha,omitempty"`
	Slots     []Slot `json:"slots,omitempty"`

	Image   string   `json:"image,omitempty"`
	Command []string `json:"command,omitempty"`
	// Env holds NAME=VALUE pairs.
	Env []string `json:"env,omitempty"`
	// User is USER or USER:GROUP, or "" for the executor's choice.
	User string `json:"user,omitempty"`
	// WorkGroup is the id of the group that owns /work, or nil.
	WorkGroup *int         `json:"workGroup,omitempty"`
	Resources Resources    `json:"resources,omitzero"`
	Secrets   []SecretFile `json:"secrets,omitempty"`
	// SecretsDir is the folder of Secrets that the config names, or "" for the
	// one in the state folder.
	SecretsDir string `json:"secretsDir,omitempty"`
}

// Token is what the sandbox's demand token grants.
type Token struct {
	Access gitshelf.Access `json:"access"`
	Paths  []string        `json:"paths,omitzero"`
	TTL    time.Duration   `json:"ttl"`
}

// Resources are limits. Zero is none.
type Resources struct {
	MilliCPU    int64 `json:"milliCpu,omitempty"`
	MemoryBytes int64 `json:"memoryBytes,omitempty"`
}

// SecretFile shows a Secret's keys to the agent, as read-only files in a folder.
type SecretFile struct {
	Secret string `json:"secret"`
	// Path is the absolute folder in a container.
	Path string `json:"path"`
}

// Slot is one repository of the run.
type Slot struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	Ref  string `json:"ref,omitempty"`
	// Bound is false when the URL came from an input.
	Bound bool `json:"bound,omitempty"`
	// Entry is the match of the credential entry that the URL met, or "".
	Entry string     `json:"entry,omitempty"`
	Clone Credential `json:"clone,omitzero"`
	// Push is nil for a slot that is never published.
	Push *Push `json:"push,omitempty"`
}

// Credential names at most one secret: the one for its slot's scheme.
type Credential struct {
	// Token is the name of a variable.
	Token string `json:"token,omitempty"`
	// BasicAuth and SSHKey are names of Secrets.
	BasicAuth string `json:"basicAuth,omitempty"`
	SSHKey    string `json:"sshKey,omitempty"`
}

// Push says how a slot's branch is published.
type Push struct {
	Credential Credential `json:"credential"`
	// Sign is the zero value when commits go unsigned.
	Sign   SigningKey `json:"sign,omitzero"`
	Squash bool       `json:"squash,omitempty"`
	// Committer is set when commits are signed or squashed.
	Committer gitshelf.Person `json:"committer,omitzero"`
}

// SigningKey names one Secret.
type SigningKey struct {
	SSHKey string `json:"sshKey,omitempty"`
	GPGKey string `json:"gpgKey,omitempty"`
}
