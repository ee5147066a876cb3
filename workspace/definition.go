package workspace

import (
	_ "embed"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

// Definition describes a workspace. A sandbox is one run of it. It names no
// credential and reads no variable of the host, so it can be shared.
type Definition struct {
	// Image is for the executors that run containers.
	Image string
	// Command starts once the sandbox is ready. It may be empty.
	Command []string
	Env     map[string]string
	// User is USER or USER:GROUP, by id or by a name in the image. Empty leaves it to the executor.
	User string
	// WorkGroup is the id of the group that owns /work.
	WorkGroup *int
	Resources Resources
	// PodTemplate is for the kubernetes executor.
	PodTemplate PodTemplate
	// Expose lists more files and folders for a confined local sandbox to read.
	// Each starts with / or ~/.
	Expose  []string
	Secrets []SecretFile
	Token   TokenGrant
	// SaveEvery is the time between saves of its work. Zero means 30 seconds.
	SaveEvery time.Duration
	// Persist lists the folders and files of HOME that are saved and restored with
	// the work. Each starts with ~/.
	Persist []string
	// NoAgents keeps the shelf from being loaded into coding agents.
	NoAgents bool
	// Services are the organisations whose service tokens may run it through a server's API.
	Services []string
	// Inputs are what a run is asked for. Each reaches the sandbox as a
	// variable: base-ref becomes GITSHELF_INPUT_BASE_REF.
	Inputs map[string]Input

	// Repos are the slots, in order. Nil is a workspace with no repository.
	Repos []Slot
	// OpenRepos leaves the naming of all slots to [Customize].
	OpenRepos bool
	// Reads are prefixes, such as github.com/acme/libs/, of other repositories that
	// git in the sandbox may read through the cache.
	Reads []string
	// Pushes has the slots whose branch may be published.
	Pushes map[string]Push

	at yamlfile.Positions
	// bindings are those of the workspace's own customize line.
	bindings []Slot
}

// Input is one value that a run is given.
type Input struct {
	Description string
	// Default is nil for an input that each run must give.
	Default *string
	// Enum lists the values allowed. Nil allows any.
	Enum []string
}

// Push says how a slot's branch is published.
type Push struct {
	// Sign re-creates the commits, signed with the key of the slot's entry.
	Sign bool
	// Squash makes one commit of them.
	Squash bool
	// AllowSecrets are the files and folders, from the repository's root, in which
	// credentials may be published, such as a test's keys.
	AllowSecrets []string
	// Agent lets git push in the sandbox publish the run's branch.
	Agent bool
	// DefaultBranch lets it do so also when that is the repository's default branch.
	DefaultBranch bool
	// PullRequest, unless nil, lets the agent open, read and comment on the branch's.
	PullRequest *PullRequest
}

// PullRequest says how a branch's pull request is opened.
type PullRequest struct {
	// Draft opens it as one, for a person to mark as ready.
	Draft bool
}

// permit gives a planned push the settings that may change while its sandbox exists.
func (p Push) permit(planned *plan.Push) {
	planned.AllowSecrets, planned.Agent, planned.DefaultBranch = slices.Clone(p.AllowSecrets), p.Agent, p.DefaultBranch
	planned.PullRequest = nil
	if p.PullRequest != nil {
		planned.PullRequest = &plan.PullRequest{Draft: p.PullRequest.Draft}
	}
}

// Resources are a sandbox's limits. Zero is none.
type Resources struct {
	MilliCPU    int64
	MemoryBytes int64
	// Processes counts threads too. It is for Docker, where zero means 4096.
	Processes int
}

// SecretFile shows a Secret to the agent, as a read-only file for each key. It
// is never one that clones, pushes or signs.
type SecretFile struct {
	Secret string
	// Path is an absolute folder. Empty means /run/secrets/ and the Secret's name.
	Path string
}

// TokenGrant is what a sandbox may do to its project's shelf.
type TokenGrant struct {
	// Access is read or write. Empty means write.
	Access gitshelf.Access
	// Paths limit what it may write. In them, {demand} stands for the run's demand.
	Paths []string
	// TTL is how long each token lasts. Zero means gitshelf.DefaultTokenTTL, or
	// an hour on Kubernetes.
	TTL time.Duration
}

// wrap says where in which workspace err arose. Key is a path in its YAML.
func (d Definition) wrap(workspace, key string, err error) error {
	return d.at.Of(key).Wrap(yamlfile.Prefix("workspace "+workspace, err))
}

func (d Definition) wrapSlot(workspace string, slot Slot, err error) error {
	return d.wrap(workspace, "repos."+slot.Name, yamlfile.Prefix("slot "+slot.Name, err))
}

//go:embed gitshelf.schema.json
var schema string

// Schema returns the JSON Schema of gitshelf.yaml, for editors. [Load] also
// checks what a schema cannot say, such as that a slot's input is declared.
func Schema() string { return schema }
