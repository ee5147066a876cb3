// Package wire holds the JSON shapes that the REST server and its client share
// and that have no place in the public vocabulary.
package wire

import (
	"fmt"
	"strings"

	"github.com/gitshelf/gitshelf"
)

// Prefix is where the REST API lives.
const Prefix = "/api/v1"

// Header names.
const (
	CommitHeader         = "Gitshelf-Commit"
	IdempotencyKeyHeader = "Idempotency-Key"
)

// The push options that the server acts on.
const (
	// ImportOption lets an admin land unrelated history.
	ImportOption = "gitshelf.import"
	// SetAsideOption leaves a conflict to a person at once.
	SetAsideOption = "gitshelf.set-aside"
)

const (
	// NoteRef raises an attention item when a blob of text is pushed to it. It never exists.
	NoteRef = "refs/attention/new"
	// ParkedRefs is the namespace of work that sandboxes never pushed.
	ParkedRefs = "refs/parked/"
)

// ParkedRefsOf is the prefix of one demand's parked work.
func ParkedRefsOf(demand string) string { return ParkedRefs + RefPart(demand) + "/" }

// RefPart makes a demand's id or a sandbox's name fit between two slashes of a ref.
func RefPart(name string) string {
	if strings.Contains(name, "..") || strings.HasSuffix(name, ".lock") || strings.Trim(name, ".") != name {
		return strings.ReplaceAll(name, ".", "%2e")
	}
	return name
}

// Problem is an RFC 9457 problem document.
type Problem struct {
	Type   string        `json:"type"`
	Title  string        `json:"title"`
	Status int           `json:"status"`
	Detail string        `json:"detail"`
	Code   gitshelf.Code `json:"code"`
	Fix    string        `json:"fix" doc:"The command or change that gets the request accepted"`
	Paths  []string      `json:"paths,omitempty"`
}

// TokenRequest is gitshelf.TokenRequest with its duration as text.
type TokenRequest struct {
	Demand      string           `json:"demand" example:"fix-login"`
	Title       string           `json:"title,omitempty" doc:"Sets the demand's title: one line of up to 200 characters"`
	Description string           `json:"description,omitempty" doc:"Sets the demand's description: up to 4096 bytes"`
	Person      *gitshelf.Person `json:"person,omitempty"`
	Agent       string           `json:"agent,omitempty" doc:"The agent thread"`
	Access      gitshelf.Access  `json:"access" allowed:"read,write"`
	TTL         string           `json:"ttl,omitempty" example:"15m" doc:"15m by default, 24h at most"`
	Paths       []string         `json:"paths,omitzero" doc:"Files and folders that it may write; by default all but other demands' folders"`
	Pod         gitshelf.Pod     `json:"pod,omitzero" doc:"Binds it to a pod, whose ServiceAccount token is then its secret. Its ttl is 30d, by default and at most"`
}

// CommitRequest is gitshelf.CommitRequest with its bytes as text.
type CommitRequest struct {
	Message string     `json:"message"`
	Base    string     `json:"base,omitempty" doc:"With it the commit is merged; without it the files are overwritten"`
	Branch  string     `json:"branch,omitempty" doc:"The default branch when absent"`
	Files   []FileEdit `json:"files"`
}

// FileEdit sets exactly one of Content, ContentBase64 and Delete.
type FileEdit struct {
	Path          string  `json:"path"`
	Content       *string `json:"content,omitempty"`
	ContentBase64 *string `json:"contentBase64,omitempty"`
	Delete        bool    `json:"delete,omitempty"`
}

// NoteRequest raises an attention item.
type NoteRequest struct {
	Message string `json:"message" doc:"Up to 4096 bytes of text for a person"`
}

// Resolution is gitshelf.Resolution with its bytes as text.
type Resolution struct {
	Seen    string              `json:"seen,omitempty" doc:"The version of the item that was looked at"`
	Keep    gitshelf.Side       `json:"keep,omitempty" enum:"main,kept,both" doc:"Decides the paths that sides and files do not"`
	Sides   []gitshelf.PathSide `json:"sides,omitzero"`
	Files   []FileEdit          `json:"files,omitzero" doc:"Merged files"`
	Dismiss bool                `json:"dismiss,omitempty" doc:"Drop all that the kept commit changes, or close an item of another kind"`
}

// Approval is gitshelf.Approval with its bytes as text.
type Approval struct {
	Seen  string     `json:"seen,omitempty" doc:"The version that was looked at. Needed once the proposal has had more than one"`
	Files []FileEdit `json:"files,omitzero" doc:"Files to land in place of the proposed ones"`
	Skip  []string   `json:"skip,omitzero" doc:"Proposed paths that stay as main has them"`
}

// UndeleteRequest restores a project.
type UndeleteRequest struct {
	As string `json:"as,omitempty" doc:"A new org/name, for when the old one is taken"`
}

// ProjectList is one page of projects, by name.
type ProjectList struct {
	Projects []gitshelf.Project `json:"projects"`
	Next     string             `json:"next,omitempty" doc:"Pass as after to read on; absent on the last page"`
}

// TokenList is one page of tokens, oldest first.
type TokenList struct {
	Tokens []gitshelf.Token `json:"tokens"`
	Next   string           `json:"next,omitempty" doc:"Pass as after to read on; absent on the last page"`
}

// DemandList is one page of demands, by id.
type DemandList struct {
	Demands []gitshelf.Demand `json:"demands"`
	Next    string            `json:"next,omitempty" doc:"Pass as after to read on; absent on the last page"`
}

// AttentionList is one page of attention items, oldest first.
type AttentionList struct {
	Items []gitshelf.AttentionItem `json:"items"`
	Next  string                   `json:"next,omitempty" doc:"Pass as after to read on; absent on the last page"`
}

// RefList is the visible refs, or one page of them, by name.
type RefList struct {
	Refs []gitshelf.Ref `json:"refs"`
	Next string         `json:"next,omitempty" doc:"Pass as after to read on; absent on the last page"`
}

// SigningKey names the key that signs new tokens.
type SigningKey struct {
	ID string `json:"id"`
}

// BackupType is the media type of a backup.
const BackupType = "application/x-tar"

// PurgeList is all of a project's purges, oldest first.
type PurgeList struct {
	Purges []gitshelf.PurgeReport `json:"purges"`
}

// Renewal extends a demand token.
type Renewal struct {
	TTL string `json:"ttl,omitempty" example:"1h" doc:"From now: 15m by default, 24h at most"`
}

// JSONLinesType is the media type of an answer that is written as work goes on.
const JSONLinesType = "application/x-ndjson"

// QuotaRequest sets a project's quota.
type QuotaRequest struct {
	Quota gitshelf.Quota `json:"quota" doc:"Bytes, -1 for no limit, or 0 for the server's default"`
}

// UpkeepLine is one line of a sweep's or a verification's answer. The last has
// a result or a problem. One with no member keeps the connection open.
type UpkeepLine struct {
	Step         *gitshelf.UpkeepStep   `json:"step,omitempty"`
	Sweep        *gitshelf.SweepReport  `json:"sweep,omitempty"`
	Verification *gitshelf.Verification `json:"verification,omitempty"`
	Problem      *Problem               `json:"problem,omitempty"`
}

const (
	// MinBudget holds a brief's heading and the count of what it left out.
	MinBudget     = 512
	DefaultBudget = 64 << 10
	MaxBudget     = 4 << 20
	// MaxQueryBytes leaves room for a demand's description.
	MaxQueryBytes = 4096
)

// CheckBudget refuses a size that a brief cannot have.
func CheckBudget(bytes int) error {
	if bytes >= MinBudget && bytes <= MaxBudget {
		return nil
	}
	return &gitshelf.Error{
		Code: gitshelf.ErrInvalid, Message: fmt.Sprintf("a brief cannot have a budget of %d bytes", bytes),
		Fix: fmt.Sprintf("give one from %d to %d, or leave it out for %d", MinBudget, MaxBudget, DefaultBudget),
	}
}

// CopyState is one word for how a node's copy of a repository stands.
func CopyState(c gitshelf.CachedCopy) string {
	switch {
	case c.Present && c.Error != "":
		return "stale"
	case c.Present:
		return "cached"
	case c.Error != "":
		return "failed"
	case c.Probed:
		return "reachable"
	}
	return "unprobed"
}

// RewriteOption starts the push option by which a clone says what it has rewritten. LANDED..PUSHED
// follows: the commit PUSHED takes the place of LANDED, which main has. LANDED is empty when the
// clone knows that it has rewritten nothing.
const RewriteOption = "gitshelf.rewrite="

// Rewrite makes that option.
func Rewrite(landed, pushed string) string { return RewriteOption + landed + ".." + pushed }

// ParseRewrite reads that option.
func ParseRewrite(option string) (landed, pushed string, ok bool) {
	commits, ok := strings.CutPrefix(option, RewriteOption)
	if !ok {
		return "", "", false
	}
	return strings.Cut(commits, "..")
}
