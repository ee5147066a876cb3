// Package sandbox is what an executor and the helper inside a sandbox agree on.
// Its subpackages are the helper's work, so they stay clear of net/http.
//
// An executor writes a Spec, and runs the helper's commands in the sandbox.
// Those print JSON on stdout, and notices and errors on stderr.
package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// Where things are in a container.
const (
	WorkDir    = "/work"
	ProjectDir = "/project"
	ReposDir   = "/repos"
	ScratchDir = "/var/lib/gitshelf"
	HomeDir    = "/home/sandbox"
	// RunDir is read-only, and holds the spec, the token and the authority.
	RunDir = "/var/run/gitshelf"
	// SpecFile is where the helper looks unless SpecVariable says otherwise.
	SpecFile = RunDir + "/spec.json"
)

// SpecVariable names the file that holds the Spec.
const SpecVariable = "GITSHELF_SPEC"

// DefaultFolder is the folder of a slot that holds its clone.
const DefaultFolder = "default"

// Spec says what a sandbox holds. Its paths are as the sandbox sees them, and
// it has no secret.
type Spec struct {
	Name string `json:"name"`
	// Start is new at each start of the sandbox, as Scratch may outlast one.
	Start string `json:"start,omitempty"`
	// Helper is the path of gitshelf-sandbox, for git's config to name.
	Helper string `json:"helper"`
	// Scratch is a writable folder for the helper's own state.
	Scratch string `json:"scratch"`
	Work    string `json:"work"`
	Home    string `json:"home"`
	// Applied is set if a Sandbox resource describes it, and no workspace does.
	Applied bool `json:"applied,omitempty"`
	// NoAgents keeps the shelf from being loaded into coding agents.
	NoAgents bool `json:"noAgents,omitempty"`
	// Person is the author of every commit.
	Person gitshelf.Person `json:"person"`
	// Command starts once all is attached. It may be empty.
	Command []string `json:"command,omitempty"`
	// ParkOnExit makes the first process park and save its work when it is told to
	// end. It is for a sandbox that can be removed without its executor's leave.
	ParkOnExit bool `json:"parkOnExit,omitempty"`

	// Branch is empty when there is no slot.
	Branch    string `json:"branch,omitempty"`
	ReviewSHA string `json:"reviewSha,omitempty"`
	Slots     []Slot `json:"slots,omitempty"`
	// Reads are the prefixes of the other repositories that git may read through the cache.
	Reads []string `json:"reads,omitempty"`
	// Reader is the socket through which it reads those and the slots' submodules, or "".
	Reader string `json:"reader,omitempty"`
	// CAFile holds private authorities, to trust beside the image's. It may be "".
	CAFile string `json:"caFile,omitempty"`
	// Shelf is nil in a sandbox of no project.
	Shelf *Shelf `json:"shelf,omitempty"`
	// Saving is nil in a sandbox that has nowhere to save its work, or nothing to save.
	Saving *Saving `json:"saving,omitempty"`
	// Publisher is the socket on which the sandbox asks its publisher, or "".
	Publisher string `json:"publisher,omitempty"`
	// File is where the spec itself is, for git's config to name, or "" for SpecFile.
	File string `json:"file,omitempty"`
	// Relays lead from the sandbox's loopback to the host's.
	Relays []Relay `json:"relays,omitempty"`
}

// Slot is one repository to attach.
type Slot struct {
	Name string `json:"name"`
	// URL is the upstream's, as it was written.
	URL string `json:"url"`
	// Ref is what the branch is cut from, or "" for the default branch.
	Ref string `json:"ref,omitempty"`
	// Sparse lists the only folders to check out, or is nil.
	Sparse []string `json:"sparse,omitempty"`
	// Cache is the mounted cache folder.
	Cache string `json:"cache"`
	// CheckPublishable makes an attach refuse a branch that no push could publish.
	// It is set at a pushed slot's first start only, as a refusal later would strand work.
	CheckPublishable bool `json:"checkPublishable,omitempty"`
	// AgentPushes makes git push ask the publisher, which has its own word on that.
	AgentPushes bool `json:"agentPushes,omitempty"`
	// PullRequest offers the agent the pull request of the branch, likewise.
	PullRequest bool `json:"pullRequest,omitempty"`
}

// Shelf is the project's repository.
type Shelf struct {
	Project string `json:"project"`
	Demand  string `json:"demand"`
	// Server is the base URL, and CloneURL the repository's.
	Server    string `json:"server"`
	CloneURL  string `json:"cloneUrl"`
	Dir       string `json:"dir"`
	TokenFile string `json:"tokenFile"`
	// CAFile is empty when the system's authorities do.
	CAFile string `json:"caFile,omitempty"`
	// Restore is the ref of parked work to bring back, or "".
	Restore string `json:"restore,omitempty"`
}

// Relay forwards the connections to a TCP address to a socket.
type Relay struct {
	Listen string `json:"listen"`
	Socket string `json:"socket"`
}

// CloneDir is where the slot's clone is.
func (s Spec) CloneDir(slot Slot) string { return filepath.Join(s.Work, slot.Name, DefaultFolder) }

// BranchDir is where the slot's worktree of the branch is.
func (s Spec) BranchDir(slot Slot) string { return filepath.Join(s.Work, slot.Name, s.Branch) }

// UnderHome returns the path from HOME of a name that starts with ~/, unless it leaves HOME or is all of it.
func UnderHome(name string) (path string, ok bool) {
	path, ok = strings.CutPrefix(name, "~/")
	path = filepath.Clean(path)
	return path, ok && path != "." && filepath.IsLocal(path) && !strings.Contains(path, "\x00")
}

// Load reads the sandbox's spec.
func Load() (Spec, error) { return LoadFrom("") }

// LoadFrom is Load for a caller that may know the file, where the agent's tools may have dropped the variable.
func LoadFrom(file string) (spec Spec, err error) {
	text, err := os.ReadFile(cmp.Or(file, os.Getenv(SpecVariable), SpecFile))
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	if err != nil {
		return spec, refusal.Failure("read the sandbox's spec: %w", err).
			Fix("run this in a sandbox, with: gitshelf workspace exec NAME -- COMMAND")
	}
	return spec, nil
}

// Env returns the NAME=VALUE pairs that let a script find things on any executor.
func (s Spec) Env(specFile string) []string {
	env := []string{SpecVariable + "=" + specFile, "GITSHELF_SANDBOX=" + s.Name, "GITSHELF_WORK=" + s.Work}
	if s.Branch != "" {
		env = append(env, "GITSHELF_BRANCH="+s.Branch)
	}
	if s.CAFile != "" {
		env = append(env, "GITSHELF_CA_FILE="+s.CAFile)
	}
	if shelf := s.Shelf; shelf != nil {
		env = append(env, "GITSHELF_SHELF="+shelf.Dir, "GITSHELF_PROJECT="+shelf.Project, "GITSHELF_DEMAND="+shelf.Demand,
			credential.URLVariable+"="+shelf.Server, credential.TokenFileVariable+"="+shelf.TokenFile)
	}
	return env
}

// SecretEnv returns the pair that names the folder of a Secret's files.
func SecretEnv(secret, dir string) string {
	return "GITSHELF_SECRET_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(secret)) + "=" + dir
}

// PushSetting says where a person writes a setting of a slot's push, such as "agent: true".
func PushSetting(applied bool, name, slot, setting string) string {
	if applied {
		return fmt.Sprintf("in the Sandbox %s, give the slot %s push: {%s}", name, slot, setting)
	}
	return fmt.Sprintf("give the workspace's pushes.%s %s", slot, setting)
}

// ThreadEnv returns the pairs that make an agent thread the committer, and none for "".
func ThreadEnv(agent string) []string {
	if agent == "" {
		return nil
	}
	return []string{"GITSHELF_AGENT=" + agent, "GIT_COMMITTER_NAME=" + agent, "GIT_COMMITTER_EMAIL=" + git.AgentEmail(agent)}
}

// The helper's commands for an executor. Each answers with a Reply, but for
// ExportCommand, which writes a stream.
const (
	// AttachCommand answers with Attached.
	AttachCommand = "attach"
	// UnpublishedCommand answers with a list of export.Work.
	UnpublishedCommand = "unpublished"
	// ParkCommand answers with the ref, or "" when nothing had to be parked.
	ParkCommand = "park"
	// RoutineSaveCommand is for the first process.
	RoutineSaveCommand = "save-routinely"
	// SaveCommand saves what has changed, and answers with a SaveStatus. SaveStatusCommand only answers.
	SaveCommand       = "save"
	SaveStatusCommand = "save-status"
	// FinishCommand parks and saves for the last time, when nothing else runs. It answers with Finished.
	FinishCommand = "finish"
	// FinishHastilyCommand is the same for a sandbox that has seconds left.
	FinishHastilyCommand = "finish-hastily"
	// ExitStatusCommand answers with that of the workspace's command, or null.
	ExitStatusCommand = "exit-status"
	// ExportCommand reads an export.Request from stdin, and ReceiptCommand an export.Receipt.
	ExportCommand  = "export"
	ReceiptCommand = "receipt"
)

// Attached says what attaching did.
type Attached struct {
	// Reviews maps a slot's name to its worktree of the review commit.
	Reviews map[string]string `json:"reviews,omitempty"`
	// Missing says what of its saved work could not be restored, or is "".
	Missing string `json:"missing,omitempty"`
}

// Reply carries a command's result or its failure, which so keeps its code and fix.
type Reply[Result any] struct {
	Result  Result          `json:"result"`
	Refusal *gitshelf.Error `json:"refusal,omitempty"`
	Failure string          `json:"failure,omitempty"`
}

// NewReply wraps what a command's work returned.
func NewReply[Result any](result Result, err error) Reply[Result] {
	reply := Reply[Result]{Result: result}
	// One that is wrapped, or joined with others, would lose that text.
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok && refused.Error() == err.Error() {
		reply.Refusal = refused
	} else if err != nil {
		reply.Failure = err.Error()
	}
	return reply
}

// Err returns the failure, or nil.
func (r Reply[Result]) Err() error {
	switch {
	case r.Refusal != nil:
		return r.Refusal
	case r.Failure != "":
		return errors.New(r.Failure)
	}
	return nil
}

// OpenInScratch opens a file that the sandbox wrote, unless it is a link, a pipe or the like.
func OpenInScratch(scratch, name string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(scratch, name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, &os.PathError{Op: "open", Path: file.Name(), Err: syscall.EINVAL}
	}
	return file, nil
}
