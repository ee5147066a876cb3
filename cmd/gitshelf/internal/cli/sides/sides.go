// Package sides keeps on the user's disk what they were shown of a conflict or a proposal.
package sides

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// Version is one of a conflict's files, with the name that a person knows it by.
type Version struct {
	Name string
	File *gitshelf.ConflictFile
}

// Of returns the versions that a conflict has.
func Of(c gitshelf.Conflict) []Version {
	return slices.DeleteFunc([]Version{{"base", c.Base}, {"main", c.Main}, {"kept", c.Kept}, {"merged", c.Merged}},
		func(v Version) bool { return v.File == nil })
}

// Save writes each version of each path to NAME/PATH in dir, and returns a
// PATH=FILE for each merged or proposed one. A symlink becomes a file that holds its target.
func Save(ctx context.Context, server *client.Client, project string, view gitshelf.AttentionView, dir string) (merged []string, err error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, refusal.New(gitshelf.ErrConflict, "%q is not empty, and may hold your edits", dir).Fix("give --out a new folder")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	s := saver{server: server, project: project, view: view, root: root}
	for _, conflict := range view.Conflicts {
		if err := s.save(ctx, conflict); err != nil {
			return nil, err
		}
		if file := filepath.Join("merged", conflict.Path); s.has(file) {
			merged = append(merged, conflict.Path+"="+filepath.Join(dir, file))
		}
	}
	for _, change := range view.Proposed {
		if err := s.saveProposed(ctx, change); err != nil {
			return nil, err
		}
		if change.Proposed != nil && change.Proposed.Type == gitshelf.EntryFile {
			merged = append(merged, change.Path+"="+filepath.Join(dir, "proposed", change.Path))
		}
	}
	for _, pulled := range view.PulledIn {
		if err := s.saveFile(ctx, path.Join("main", pulled.Path), pulled.Proposed); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

type saver struct {
	server  *client.Client
	project string
	view    gitshelf.AttentionView
	root    *os.Root
}

func (s saver) has(name string) bool {
	info, err := s.root.Stat(name)
	return err == nil && !info.IsDir()
}

func (s saver) save(ctx context.Context, conflict gitshelf.Conflict) error {
	if slices.ContainsFunc(Of(conflict), func(v Version) bool { return v.File.Text == nil && v.File.Commit == "" }) {
		whole, err := s.server.Attention(ctx, s.project, s.view.ID, conflict.Path)
		if err != nil {
			return err
		}
		conflict = whole.Conflicts[0]
	}
	for _, version := range Of(conflict) {
		if err := s.saveFile(ctx, path.Join(version.Name, conflict.Path), version.File); err != nil {
			return err
		}
	}
	return nil
}

func (s saver) saveProposed(ctx context.Context, change gitshelf.ProposedChange) error {
	if file := change.Proposed; file != nil && file.Text == nil && file.Commit == "" {
		whole, err := s.server.Attention(ctx, s.project, s.view.ID, change.Path)
		if err != nil {
			return err
		}
		change = whole.Proposed[0]
	}
	return errors.Join(s.saveFile(ctx, path.Join("main", change.Path), change.Main), s.saveFile(ctx, path.Join("proposed", change.Path), change.Proposed))
}

func (s saver) saveFile(ctx context.Context, name string, file *gitshelf.ConflictFile) error {
	switch {
	case file == nil:
		return nil
	// The text of a UTF-16 file is not its bytes, which only a commit has.
	case file.Text != nil && (file.Commit == "" || int64(len(*file.Text)) == file.Size):
		return s.write(name, strings.NewReader(*file.Text))
	case file.Type == gitshelf.EntryFolder || file.Commit == "":
		return nil
	}
	content, err := s.server.ReadFile(ctx, s.project, file.Commit, file.Path)
	if err != nil {
		return err
	}
	return errors.Join(s.write(name, content), content.Close())
}

func (s saver) write(name string, content io.Reader) error {
	if err := s.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := s.root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func seenFile(item string) (string, error) {
	id, err := uuid.Parse(item)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "gitshelf", "seen", id.String()), err
}

// Remember notes the version that was shown, so that a resolution need not repeat it.
func Remember(view gitshelf.AttentionView) error {
	if view.Version == "" {
		return nil
	}
	file, err := seenFile(view.ID)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(file, []byte(view.Version), 0o600)
}

// Seen returns the version of an item that was last shown, or "".
func Seen(item string) string {
	file, err := seenFile(item)
	if err != nil {
		return ""
	}
	version, _ := os.ReadFile(file) // an item need not have been shown
	return string(version)
}

// Forget drops what Remember noted.
func Forget(item string) {
	if file, err := seenFile(item); err == nil {
		_ = os.Remove(file) // there may be none
	}
}
