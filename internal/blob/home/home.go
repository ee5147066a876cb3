// Package home keeps a server from starting on a blob store that lacks its
// blobs, where clones would fail and new blobs would be split from the old.
//
// The store holds a marker with a random name, and a file in the data folder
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
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/internal/blob"
	"github.com/gitshelf/gitshelf/internal/blob/folder"
	"github.com/gitshelf/gitshelf/internal/durable"
)

// InFolder is the location of [Record.Folder], wherever that has been moved.
const InFolder = "folder"

const markers = "home"

// Record is the file that says where a data folder's blobs are.
type Record struct {
	Path string
	// Folder is the default store.
	Folder *folder.Store
}

type entry struct {
	Location string `json:"location"`
	Marker   string `json:"marker"`
}

func (e entry) key() string { return markers + "/" + e.Marker }

// Claim refuses a store that lacks the blobs, and otherwise records it as their
// home. location tells stores apart, and is shown to the user.
func (r Record) Claim(ctx context.Context, store blob.Store, location string) error {
	last, err := r.read()
	if errors.Is(err, fs.ErrNotExist) {
		if !r.folderIsUsed() {
			_, err = r.settle(ctx, store, location)
			return err
		}
		last, err = r.settle(ctx, r.Folder, InFolder)
	}
	if err != nil {
		return err
	}
	switch _, err = store.Stat(ctx, last.key()); {
	case err == nil && last.Location == location:
		return nil
	case err == nil || errors.Is(err, blob.ErrNotFound) && r.nothingToMove(ctx, last):
		_, err = r.settle(ctx, store, location)
	case errors.Is(err, blob.ErrNotFound):
		err = r.refuse(last, location)
	}
	return err
}

func (r Record) read() (last entry, err error) {
	text, err := os.ReadFile(r.Path)
	if err == nil && (json.Unmarshal(text, &last) != nil || blob.CheckKey(last.key()) != nil) {
		err = fmt.Errorf("%q is damaged\nfix: make sure that --blobs is as it was at the last start, then delete that file", r.Path)
	}
	return last, err
}

func (r Record) settle(ctx context.Context, store blob.Store, location string) (entry, error) {
	next := entry{Location: location, Marker: rand.Text()}
	text, err := json.Marshal(next)
	if err == nil {
		err = store.Put(ctx, next.key(), strings.NewReader(next.Marker), int64(len(next.Marker)))
	}
	if err == nil {
		err = durable.WriteFile(r.Path, append(text, '\n'), 0o600)
	}
	return next, err
}

// nothingToMove lets a server that has stored no blob yet leave its folder. The
// marker tells an unused folder from a lost one.
func (r Record) nothingToMove(ctx context.Context, last entry) bool {
	_, err := r.Folder.Stat(ctx, last.key())
	return last.Location == InFolder && err == nil && !r.folderIsUsed()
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
	giveUp := fmt.Sprintf("if they are lost for good, delete %q", r.Path)
	if was == now {
		return fmt.Errorf("this server's blobs are missing from %s\nfix: restore them, with the file %s; %s", now, last.key(), giveUp)
	}
	back := "with that --blobs and AWS_ENDPOINT_URL"
	if last.Location == InFolder {
		back, giveUp = "without --blobs", giveUp+" and that folder"
	}
	return fmt.Errorf("this server's blobs are in %s, and %s lacks them\n"+
		"fix: start %s; or, to move them, first copy everything from the one to the other (aws s3 sync FROM TO); %s", was, now, back, giveUp)
}

func (r Record) describe(location string) string {
	if location == InFolder {
		return fmt.Sprintf("the folder %q", r.Folder.Dir())
	}
	return location
}
