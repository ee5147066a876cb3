// Package gitshelf holds the vocabulary of a gitshelf server: projects, tokens,
// events and the [ProjectRepository] port that a platform's backend programs
// against. It does no I/O. Package gitserver implements the port in process and
// package client implements it over HTTP.
package gitshelf

import (
	"context"
	"iter"
)

// ProjectRepository is what a platform needs of its git layer. Projects are
// named "org/name". A refusal is an [*Error].
//
// The method set is fixed, so other implementations keep compiling. The two
// adapters offer more than this on their concrete types.
type ProjectRepository interface {
	// CreateProject is atomic, and returns the existing project when one of
	// that name and kind is already there.
	CreateProject(ctx context.Context, request ProjectRequest) (Project, error)
	Project(ctx context.Context, project string) (Project, error)
	// ListProjects returns the live projects that the caller may see, by name.
	ListProjects(ctx context.Context) ([]Project, error)
	// DeleteProject hides the project and stops its tokens. It can be undone
	// for [UndeleteWindow].
	DeleteProject(ctx context.Context, project string) error

	// ReadFile opens a file at ref: a branch, a tag, a commit id, or "" for
	// the default branch. The caller closes the file.
	ReadFile(ctx context.Context, project, ref, path string) (File, error)
	// ListFiles lists one folder at ref; "" is the root.
	ListFiles(ctx context.Context, project, ref, folder string) (Tree, error)
	// Commit writes files without a clone and returns the push event.
	Commit(ctx context.Context, project string, request CommitRequest) (Event, error)

	CreateToken(ctx context.Context, project string, request TokenRequest) (IssuedToken, error)
	RevokeToken(ctx context.Context, project, id string) error

	// WatchEvents yields every event after the given sequence number, in
	// order, and then each new one. It ends by yielding an error: ctx's, or
	// the refusal that stopped it.
	WatchEvents(ctx context.Context, project string, after int64) iter.Seq2[Event, error]
}
