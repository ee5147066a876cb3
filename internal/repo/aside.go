package repo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/witness"
)

// asideFolder holds the copies that have writes which the journal has lost.
// Nothing evicts them, since each may be the only place where those writes are.
const asideFolder = "set-aside"

// Aside is a copy that was set aside. It is a bare repository that git can read.
type Aside struct {
	Dir                     string
	ProjectUID, ProjectName string
	// At is the position of the last write in it, and Written when that was.
	At      journal.Position
	Written time.Time
}

// discard removes the copy from its place. It is deleted if the journal holds all
// that it has, and otherwise set aside. The caller holds the copy's lock.
func (c *bareCopy) discard() error {
	if moved, err := c.setAsideIfLost(c.ctx); moved || err != nil {
		return err
	}
	return c.erase()
}

// erase removes the marker first, so that a partial removal is no copy.
func (c *bareCopy) erase() error {
	c.publish(nil)
	c.suspect.Store(false)
	if err := os.Remove(filepath.Join(c.gitDir, markerFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(c.gitDir)
}

// setAsideIfLost keeps even a copy that cannot be trusted to serve, for its objects.
func (c *bareCopy) setAsideIfLost(ctx context.Context) (moved bool, _ error) {
	marked, lost, err := c.findLoss(ctx)
	if err != nil {
		return false, fmt.Errorf("%w: %w", errSource, err)
	}
	if !lost {
		return false, nil
	}
	return true, c.setAside(marked)
}

// findLoss reports whether the copy has, or may have, writes that the journal lacks.
func (c *bareCopy) findLoss(ctx context.Context) (_ marker, lost bool, _ error) {
	marked, err := readMarker(c.gitDir)
	if err != nil {
		return c.findLossWithoutMarker(ctx)
	}
	stored, err := c.Journal.EventUID(ctx, c.uid, marked.at.Seq)
	if errors.Is(err, journal.ErrNotFound) {
		return marked, marked.at.Seq > 0, nil
	}
	// An older release's marker has only the number, also of an event that has a uid.
	return marked, marked.Position != "" && !marked.at.Matches(stored), err
}

// findLossWithoutMarker is for what a power cut may leave. It takes the copy to
// be as far as this server has seen the project go, and writes a marker to say so.
func (c *bareCopy) findLossWithoutMarker(ctx context.Context) (marked marker, lost bool, _ error) {
	if _, err := os.Stat(filepath.Join(c.gitDir, "packed-refs")); err != nil {
		return marked, false, nil // There is no copy, or one that was never finished.
	}
	project, err := c.Journal.Project(ctx, c.uid)
	lost = errors.Is(err, journal.ErrNotFound)
	if !lost {
		if err != nil || c.Witness == nil {
			return marked, false, err
		}
		loss, err := c.Witness.Observe(ctx, c.uid, project.Position())
		if loss == nil {
			return marked, false, err
		}
		marked = marker{Name: project.Name, Position: witness.Format(loss.Last)}
	}
	return marked, true, marked.write(c.gitDir)
}

func (c *bareCopy) setAside(marked marker) error {
	c.publish(nil)
	c.suspect.Store(false)
	dir := filepath.Join(c.Dir, asideFolder, c.uid+"."+strings.ToLower(rand.Text()[:8])+copyEnding)
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	if err := os.Rename(c.gitDir, dir); err != nil {
		return fmt.Errorf("set a copy aside: %w", err)
	}
	c.Log.Error("the journal lacks pushes that a bare copy has, so the copy was set aside", "project", marked.Name, "folder", dir,
		"fix", "follow the project's attention item, or gitshelf verify if the project is gone")
	return syncFileSystem(dir)
}

// SetAsideIfLost sets a project's copy aside if the journal lacks its last write.
func (m *Manager) SetAsideIfLost(ctx context.Context, uid string) error {
	return m.withLock(ctx, uid, func(c *bareCopy) error {
		_, err := c.setAsideIfLost(ctx)
		return err
	})
}

// Asides lists the copies that were set aside, and that nobody has deleted yet.
func (m *Manager) Asides() (asides []Aside) {
	folders, _ := os.ReadDir(filepath.Join(m.Dir, asideFolder)) // Most servers have no such folder.
	for _, folder := range folders {
		dir := filepath.Join(m.Dir, asideFolder, folder.Name())
		marked, markerErr := readMarker(dir)
		info, statErr := os.Stat(filepath.Join(dir, markerFile))
		if markerErr == nil && statErr == nil {
			uid, _, _ := strings.Cut(folder.Name(), ".")
			asides = append(asides, Aside{Dir: dir, ProjectUID: uid, ProjectName: marked.Name, At: marked.at, Written: info.ModTime()})
		}
	}
	return asides
}
