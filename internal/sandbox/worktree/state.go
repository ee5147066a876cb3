package worktree

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A snapshot is one commit, whose tree is the files as they were on disk and
// whose first parent is HEAD, so that git shows it as the uncommitted changes.
// Its last parent holds stateFile, and has as parents all that the state names.
const (
	stateFile    = "gitshelf-state.json"
	stateVersion = 1
)

// TransitRef holds a snapshot while it is on its way to or from the server.
const TransitRef = "refs/gitshelf/transit"

// StashRef has the stashes in its reflog.
const StashRef = "refs/stash"

// operationFiles are what git keeps in .git about a command that stopped halfway.
var operationFiles = []string{
	"MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "SQUASH_MSG", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD",
	"rebase-merge", "rebase-apply", "sequencer",
}

var fullID = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// state is what a checkout has besides its files.
type state struct {
	Version int `json:"version"`
	// Head is a branch's ref, or a commit when it is detached.
	Head string     `json:"head"`
	Refs []savedRef `json:"refs"`
	// Rewritten is the landed commit that main was amended, squashed or reset away from, or "".
	Rewritten string `json:"rewritten,omitempty"`
	// Stashes are oldest first.
	Stashes []stash `json:"stashes"`
	// Stages has a commit for each stage of the index that has files.
	Stages      [4]string `json:"stages"`
	IntentToAdd [][]byte  `json:"intentToAdd"`
	// Stopped has the blob of each of the operationFiles, by its path.
	Stopped []savedFile `json:"operation"`
	// Sparse is nil for a whole checkout.
	Sparse *sparseness `json:"sparse,omitempty"`
}

type savedRef struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	Upstream string `json:"upstream,omitempty"`
	// Tag is the text of an annotated tag, which no commit can reach.
	Tag []byte `json:"tag,omitempty"`
}

type stash struct {
	ID      string `json:"id"`
	Message string `json:"message"`
}

type savedFile struct {
	Path string `json:"path"`
	Blob string `json:"blob"`
}

// isWork is false for the refs that say how a clone sees the server and its objects.
func isWork(ref string) bool {
	return strings.HasPrefix(ref, "refs/") && ref != StashRef && ref != TransitRef &&
		!strings.HasPrefix(ref, "refs/remotes/") && !strings.HasPrefix(ref, "refs/replace/")
}

// sound holds what another machine wrote to what a capture can give, since it
// becomes arguments and files in .git.
func (s state) sound() bool {
	ids := slices.DeleteFunc(append([]string{s.Rewritten}, s.Stages[:]...), func(id string) bool { return id == "" })
	for _, ref := range s.Refs {
		ids = append(ids, ref.ID)
		if !isWork(ref.Name) {
			return false
		}
	}
	for _, saved := range s.Stashes {
		ids = append(ids, saved.ID)
	}
	for _, file := range s.Stopped {
		root, _, _ := strings.Cut(file.Path, "/")
		ids = append(ids, file.Blob)
		if !slices.Contains(operationFiles, root) || filepath.Clean(file.Path) != file.Path {
			return false
		}
	}
	return s.Version == stateVersion && s.Stages[0] != "" && (fullID.MatchString(s.Head) || strings.HasPrefix(s.Head, "refs/heads/")) &&
		!slices.ContainsFunc(ids, func(id string) bool { return !fullID.MatchString(id) })
}
