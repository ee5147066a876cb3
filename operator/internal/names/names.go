// Package names is what the operator, the cache agent, a sandbox's pod and the
// CLI agree to call things.
package names

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
)

// Labels and annotations.
const (
	// Sandbox labels a pod and its token's Secret with their Sandbox's name.
	Sandbox = "gitshelf.dev/sandbox"
	// Workspace annotates a Sandbox with the definition that it runs.
	Workspace = "gitshelf.dev/workspace"
	// Slots annotates a Sandbox with its plan's, from which a resume registers its Repos.
	Slots = "gitshelf.dev/slots"
	// Unbound labels a Repo that no definition binds. gc deletes no other.
	Unbound = "gitshelf.dev/unbound"
	// Secret labels one that gitshelf up wrote, with its kind.
	Secret = "gitshelf.dev/secret"
	// Entry annotates a Repo with the match of its credential entry.
	Entry = "gitshelf.dev/entry"
	// NewToken annotates a Sandbox. A new value renews its token, or replaces a revoked one.
	NewToken = "gitshelf.dev/new-token"
	// TokenExpiry annotates a pod. A change makes the kubelet project the new token at once.
	TokenExpiry = "gitshelf.dev/token-expiry"
	// Probe annotates a Repo. A new value makes its probers probe it again.
	Probe = "gitshelf.dev/probe"
	// Node labels an Attachment, once its pod may start, with the NodeLabel of that pod's node.
	Node = "gitshelf.dev/node"
)

// NodeLabel fits any node's name into a label's value.
func NodeLabel(node string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(node))) }

// PushRecord annotates a Sandbox with what its publisher must know of a slot after a
// resume. Each slot has its own, so that pushes side by side lose nothing.
func PushRecord(slot string) string {
	return fmt.Sprintf("gitshelf.dev/push-record-%.8x", sha256.Sum256([]byte(slot)))
}

// The containers of a sandbox's pod.
const (
	AgentContainer     = "agent"
	PublisherContainer = "publisher"
)

// The programs in a sandbox's pod. The agent's container has only the helper.
const (
	Helper   = "/usr/local/bin/gitshelf-sandbox"
	Operator = "/usr/local/bin/gitshelf-operator"
)

// A namespace's Secrets.
const (
	ServiceTokenSecret = "gitshelf-service-token"
	ServiceTokenKey    = "token"
	ClonePrefix        = "gitshelf-clone-"
	PushPrefix         = "gitshelf-push-"
)

// IsOwnSecret reports whether a Secret's name is one that gitshelf keeps from agents.
func IsOwnSecret(name string) bool {
	return name == ServiceTokenSecret || strings.HasPrefix(name, ClonePrefix) || strings.HasPrefix(name, PushPrefix)
}

// Literal keeps the kubelet from expanding $(NAME) in a variable's value.
func Literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// State is a phase as the journal and the CLI call it. A pod that has finished leaves its sandbox as a suspension does.
func State(phase v1alpha1.SandboxPhase) gitshelf.SandboxState {
	if phase == v1alpha1.SandboxFinished {
		return gitshelf.SandboxSuspended
	}
	return gitshelf.SandboxState(strings.ToLower(string(cmp.Or(phase, v1alpha1.SandboxStarting))))
}
