package gitserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// A server must not start on a data folder whose journal was lost or swapped. It
// would look empty, and the bare copies may be the last of the history.
//
// A journal and its folder share a random id. Where the ids differ or one is
// absent, as after a restore, the folder's content decides. A refusal records
// nothing, so it holds at every later start.
const (
	journalIDSetting = "journal id"
	uidsPerQuery     = 250
)

// checkJournalFile runs before SQLite opens the file, which would create it and
// discard the log beside it.
func (f *dataFolder) checkJournalFile(config Config) error {
	if config.Database != "" || f.has(replicaFile) || !f.hasServed() {
		return nil
	}
	switch info, err := os.Stat(f.path(journalFile)); {
	case errors.Is(err, fs.ErrNotExist):
		return f.refuseJournal(config, "is missing, but a server has run on this data folder")
	case err == nil && info.Size() == 0:
		return f.refuseJournal(config, emptyAfterUse)
	}
	return nil
}

const emptyAfterUse = "is empty, but a server has run on this data folder"

// hasServed reports whether a start got as far as serving. It looks for the files
// that a start writes after the journal's first signing key.
func (f *dataFolder) hasServed() bool {
	return f.has(journalIDFile) || f.has(filepath.Join(reposFolder, "generation"))
}

// checkJournal refuses a journal that does not account for the folder.
func (f *dataFolder) checkJournal(ctx context.Context, config Config, records journal.Journal) error {
	id, err := records.Setting(ctx, journalIDSetting)
	if err != nil || id != "" && id == f.journalID() {
		return err
	}
	isNew, err := neverServed(ctx, records)
	if err != nil {
		return err
	}
	if isNew && f.hasServed() {
		return f.refuseJournal(config, emptyAfterUse)
	}
	uids, err := f.copyUIDs()
	if err != nil || len(uids) == 0 {
		return err
	}
	for some := range slices.Chunk(uids, uidsPerQuery) {
		if known, err := records.Histories(ctx, some); err != nil || len(known) > 0 {
			return err
		}
	}
	return f.refuseJournal(config, "is another server's: it knows none of the projects in this data folder")
}

// checkBlobs refuses a new journal over a used blob store. That is all there is to
// see when the data folder is new too. Package home refuses another server's journal.
func (f *dataFolder) checkBlobs(ctx context.Context, config Config, records journal.Journal, blobs blob.Store) error {
	if isNew, err := neverServed(ctx, records); err != nil || !isNew {
		return err
	}
	for _, err := range blobs.List(ctx, blob.Projects) {
		if err != nil {
			return fmt.Errorf("see whether the blob store is in use: %w", err)
		}
		return f.refuseJournal(config, "is empty, but the blob store holds projects")
	}
	return nil
}

// neverServed goes by the signing keys, of which the first start makes one.
func neverServed(ctx context.Context, records journal.Journal) (bool, error) {
	keys, err := records.SigningKeys(ctx)
	return len(keys) == 0, err
}

// adoptJournal gives the folder the journal's id, once the checks have passed.
func (f *dataFolder) adoptJournal(ctx context.Context, records journal.Settings) error {
	id, err := records.Setting(ctx, journalIDSetting)
	if err == nil && id == "" {
		id = rand.Text()
		err = records.SwapSetting(ctx, journalIDSetting, "", id)
	}
	if errors.Is(err, journal.ErrMoved) { // Another replica came first.
		id, err = records.Setting(ctx, journalIDSetting)
	}
	if err != nil || id == f.journalID() {
		return err
	}
	return durable.WriteFile(f.path(journalIDFile), []byte(id), 0o600)
}

// journalID is "" if the file cannot be read, which leaves the folder's content to decide.
func (f *dataFolder) journalID() string {
	id, _ := os.ReadFile(f.path(journalIDFile))
	return string(id)
}

// copyUIDs lists the projects that have a bare copy.
func (f *dataFolder) copyUIDs() (uids []string, _ error) {
	entries, err := os.ReadDir(f.path(reposFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if uid, ok := strings.CutSuffix(entry.Name(), ".git"); ok {
			uids = append(uids, uid)
		}
	}
	return uids, err
}

func (f *dataFolder) refuseJournal(config Config, fault string) error {
	subject := fmt.Sprintf("the journal %q", f.path(journalFile))
	putBack := "put journal.db back, with its -wal file if it has one"
	newStorage := "a new folder in --data"
	if config.Blobs != "" {
		newStorage += " and a new prefix in --blobs"
	}
	if config.Database != "" {
		subject, putBack = "the database", "give --database the URL that this server had, or leave it out if it had none"
	}
	return refusal.Failure("%s %s", subject, fault).
		Fix("%s\n"+
			"  or, with %s: run gitshelf restore BACKUP, or start a new server\n"+
			"  keep %q until then: each .git folder in it is a git repository, and may have pushes that no backup has\n"+
			"  to bring one into the new server, run: gitshelf project import ORG/NAME FOLDER", putBack, newStorage, f.path(reposFolder))
}
