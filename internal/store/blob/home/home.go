// Package home keeps a server from starting on a blob store that lacks its
// blobs, where clones would fail and new blobs would be split from the old.
//
// The store holds a marker with a random name, and a setting in the journal
// names it. Copying the store copies the marker, so a move needs no other step.
// Each move makes a new marker, which the copy left behind does not have.
package home

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/blob/folder"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// InFolder is the location of [Record.Folder], wherever that has been moved.
const InFolder = "folder"

const markers = "home"

const setting = "blob store"

// Record says where a journal's blobs are.
type Record struct {
	Settings journal.Settings
	// Folder is the default store. It is nil for a replica, which has none.
	Folder *folder.Store
}

type entry struct {
	Location string `json:"location"`
	Marker   string `json:"marker"`
	// text is the setting that this was read from or stored as.
	text string
}

func (e entry) key() string { return markers + "/" + e.Marker }

// Claim refuses a store that lacks the blobs, and otherwise records it as their
// home. location tells stores apart, and is shown to the user.
func (r Record) Claim(ctx context.Context, store blob.Store, location string) error {
	for {
		// A replica that started at the same moment may settle first.
		if err := r.claim(ctx, store, location); !errors.Is(err, journal.ErrMoved) {
			return err
		}
	}
}

func (r Record) claim(ctx context.Context, store blob.Store, location string) error {
	last, err := r.read(ctx)
	if err == nil && last.text == "" {
		if r.Folder == nil || !r.folderIsUsed() {
			_, err = r.settle(ctx, last, store, location)
			return err
		}
		last, err = r.settle(ctx, last, r.Folder, InFolder)
	}
	if err != nil {
		return err
	}
	switch _, err = store.Stat(ctx, last.key()); {
	case err == nil && last.Location == location:
		return nil
	case err == nil || errors.Is(err, blob.ErrNotFound) && r.nothingToMove(ctx, last):
		_, err = r.settle(ctx, last, store, location)
	case errors.Is(err, blob.ErrNotFound):
		err = r.refuse(last, location)
	}
	return err
}

func (r Record) read(ctx context.Context) (last entry, err error) {
	if last.text, err = r.Settings.Setting(ctx, setting); err == nil && last.text != "" {
		err = json.Unmarshal([]byte(last.text), &last)
	}
	if err != nil {
		return last, fmt.Errorf("read where the blobs are: %w", err)
	}
	return last, nil
}

func (r Record) settle(ctx context.Context, last entry, store blob.Store, location string) (entry, error) {
	next := entry{Location: location, Marker: rand.Text()}
	text, err := json.Marshal(next)
	next.text = string(text)
	if err == nil {
		err = store.Put(ctx, next.key(), strings.NewReader(next.Marker), int64(len(next.Marker)))
	}
	if err == nil {
		err = r.Settings.SwapSetting(ctx, setting, last.text, next.text)
	}
	if errors.Is(err, journal.ErrMoved) {
		err = errors.Join(err, store.Delete(ctx, next.key()))
	}
	return next, err
}

// nothingToMove lets a server that has stored no blob yet leave its folder. The
// marker tells an unused folder from a lost one.
func (r Record) nothingToMove(ctx context.Context, last entry) bool {
	if r.Folder == nil || last.Location != InFolder {
		return false
	}
	_, err := r.Folder.Stat(ctx, last.key())
	return err == nil && !r.folderIsUsed()
}

// folderIsUsed counts a folder that cannot be read as used.
func (r Record) folderIsUsed() bool {
	errFound := errors.New("found a blob")
	return filepath.WalkDir(r.Folder.Dir()+"/", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && filepath.Dir(path) != filepath.Join(r.Folder.Dir(), markers) {
			return errFound
		}
		return err
	}) != nil
}

func (r Record) refuse(last entry, location string) error {
	was, now := r.describe(last.Location), r.describe(location)
	giveUp := fmt.Sprintf("if they are lost for good, put an empty file named %s in %s", last.key(), now)
	if was == now {
		return refusal.Failure("this server's blobs are missing from %s", now).Fix("restore them; %s", giveUp)
	}
	back := "with that --blobs and AWS_ENDPOINT_URL"
	if last.Location == InFolder {
		back = "without --blobs"
	}
	return refusal.Failure("this server's blobs are in %s, and %s lacks them", was, now).
		Fix("start %s; or, to move them, first copy everything from the one to the other (aws s3 sync FROM TO); %s", back, giveUp)
}

func (r Record) describe(location string) string {
	if location == InFolder && r.Folder != nil {
		return fmt.Sprintf("the folder %q", r.Folder.Dir())
	}
	return location
}

// Forget lets a journal that names no blob take any store as its home.
func (r Record) Forget(ctx context.Context) error {
	last, err := r.Settings.Setting(ctx, setting)
	if err != nil {
		return err
	}
	return r.Settings.SwapSetting(ctx, setting, last, "")
}
