package gitshelf

import (
	"io"
	"time"
)

// Signature is the author or committer that a commit claims.
type Signature struct {
	Name  string    `json:"name"`
	Email string    `json:"email"`
	Time  time.Time `json:"time,omitzero"`
}

// Commit describes a git commit.
type Commit struct {
	ID        string    `json:"id"`
	Author    Signature `json:"author"`
	Committer Signature `json:"committer"`
	Subject   string    `json:"subject"`
	Body      string    `json:"body,omitempty" doc:"In history only"`
	Parents   []string  `json:"parents,omitempty" doc:"In history only"`
	Flagged   bool      `json:"flagged,omitempty" doc:"In events only: the author is not the person that the credential names"`
}

// Change says what happened to a path. A rename is a deletion and an addition.
type Change string

// The changes.
const (
	ChangeAdded    Change = "added"
	ChangeModified Change = "modified"
	ChangeDeleted  Change = "deleted"
)

// PathChange is one changed file.
type PathChange struct {
	Path   string `json:"path"`
	Change Change `json:"change" enum:"added,modified,deleted"`
}

// File is the content of one file at one commit.
type File struct {
	io.ReadCloser
	// Commit is the id that the ref resolved to.
	Commit string
	Size   int64
}

// EntryType says what a name in a folder is.
type EntryType string

// The entry types.
const (
	EntryFile      EntryType = "file"
	EntryFolder    EntryType = "folder"
	EntrySymlink   EntryType = "symlink"
	EntrySubmodule EntryType = "submodule"
)

// TreeEntry is one name in a folder.
type TreeEntry struct {
	Name       string    `json:"name"`
	Path       string    `json:"path"`
	Type       EntryType `json:"type" enum:"file,folder,symlink,submodule"`
	ID         string    `json:"id" doc:"The git object id"`
	Size       int64     `json:"size" doc:"In bytes; 0 for a folder or submodule"`
	Executable bool      `json:"executable,omitempty"`
}

// Tree is the listing of one folder at one commit.
type Tree struct {
	Commit  string      `json:"commit"`
	Entries []TreeEntry `json:"entries"`
}

// Ref is a branch, a tag or another name for an object.
type Ref struct {
	Name string `json:"name" example:"refs/heads/main"`
	ID   string `json:"id"`
}

// HistoryQuery selects a page of commits.
type HistoryQuery struct {
	// Ref is where the history starts; "" is the default branch.
	Ref string
	// Path keeps only commits that changed this file or folder.
	Path string
	// FirstParent follows first parents only. On a shelf that is the push log.
	FirstParent bool
	// After is the Next of the page before, and then replaces Ref.
	After string
	// Limit is the most commits to return; zero means the server's default.
	Limit int
}

// History is one page of commits, newest first.
type History struct {
	Commits []Commit `json:"commits"`
	Next    string   `json:"next,omitempty" doc:"Pass as after to read on; absent on the last page"`
}

// DiffQuery selects two commits to compare.
type DiffQuery struct {
	// From is the first parent of To when empty.
	From string
	// To is the default branch when empty.
	To string
	// Path keeps only this file or folder.
	Path string
}

// Diff is the difference between two commits.
type Diff struct {
	From      string       `json:"from,omitempty" doc:"Absent when to has no parent"`
	To        string       `json:"to"`
	Paths     []PathChange `json:"paths"`
	Patch     string       `json:"patch" doc:"A unified diff, as git prints it"`
	Truncated bool         `json:"truncated,omitempty" doc:"The paths or the patch were cut; narrow the diff with path"`
}

// FileEdit writes or deletes one file.
type FileEdit struct {
	Path    string
	Content []byte
	Delete  bool
}

// CommitRequest asks for one commit.
type CommitRequest struct {
	Message string
	// Base is the commit that the edits were made against. With it, the
	// commit is merged and can conflict. Without it, the files are overwritten.
	Base string
	// Branch is the default branch when empty. A missing branch is created
	// from Base, or else from the default branch.
	Branch string
	Files  []FileEdit
	// IdempotencyKey makes a repeat of the request return the first result.
	IdempotencyKey string
}
