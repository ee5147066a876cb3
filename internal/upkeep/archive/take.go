// Package archive makes a backup from a journal and its blobs, and fills an
// empty pair from one. Package backup has the format.
package archive

import (
	"bufio"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/version"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
	"github.com/gitshelf/gitshelf/internal/upkeep/backup"
)

const scratchFolder = "backup.tmp"

// newScratch makes a folder for a copy of the journal.
func newScratch(dataDir string) (string, error) {
	parent := filepath.Join(dataDir, scratchFolder)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

// RemoveScratch removes what a killed backup or restore left in a data folder.
func RemoveScratch(dataDir string) error { return os.RemoveAll(filepath.Join(dataDir, scratchFolder)) }

// Source is what a backup is taken from. Nothing may delete a blob that the
// journal names until the backup is closed.
type Source struct {
	Journal journal.Archive
	Blobs   blob.Store
	// DataDir has room for a copy of the journal.
	DataDir string
	// SkipMissing is that of gitshelf.BackupOptions.
	SkipMissing bool
}

// Backup is one moment of a server, ready to be written.
type Backup struct {
	*backup.Writer
	// files have lost their names, so they go however the process ends.
	files []*os.File
}

// Take copies the journal, and then lists the blobs. A blob is stored before
// the write that names it, so the list has all that the copy needs.
func Take(ctx context.Context, source Source, now time.Time) (*Backup, error) {
	scratch, err := newScratch(source.DataDir)
	if err != nil {
		return nil, err
	}
	b := &Backup{}
	if err := errors.Join(b.prepare(ctx, source, scratch, now), os.RemoveAll(scratch)); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Backup) prepare(ctx context.Context, source Source, scratch string, now time.Time) error {
	path := filepath.Join(scratch, "journal.db")
	if err := source.Journal.Export(ctx, path); err != nil {
		return err
	}
	list, err := os.Create(filepath.Join(scratch, "blobs"))
	if err != nil {
		return err
	}
	b.files = append(b.files, list)
	header := backup.Header{Release: version.String(), Time: now}
	if header.Projects, header.MissingBlobs, err = writeList(ctx, source, path, list); err != nil {
		return err
	}
	exported, err := os.Open(path)
	if err != nil {
		return err
	}
	b.files = append(b.files, exported)
	info, err := exported.Stat()
	if err != nil {
		return err
	}
	store := source.Blobs
	if !source.SkipMissing {
		store = soundStore{store}
	}
	b.Writer, err = backup.NewWriter(backup.Content{
		Header: header, Journal: io.NewSectionReader(exported, 0, info.Size()), Blobs: listFile{list}.all, Store: store,
	})
	return err
}

func writeList(ctx context.Context, source Source, exported string, to io.Writer) (projects, missing int, err error) {
	snapshot, err := sqldb.OpenSQLite(ctx, exported)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, snapshot.Close()) }()
	chosen, err := newSelection(ctx, snapshot)
	if err != nil {
		return 0, 0, err
	}
	buffer := bufio.NewWriter(to)
	if err := chosen.list(ctx, source.Blobs, json.NewEncoder(buffer)); err != nil {
		return 0, 0, err
	}
	missing, err = chosen.missing(ctx, source.SkipMissing)
	return len(chosen.found), missing, errors.Join(err, buffer.Flush())
}

// listFile keeps the list of blobs out of memory.
type listFile struct{ file *os.File }

func (l listFile) all(yield func(blob.Info, error) bool) {
	if _, err := l.file.Seek(0, io.SeekStart); err != nil {
		yield(blob.Info{}, err)
		return
	}
	for lines := json.NewDecoder(l.file); ; {
		var info blob.Info
		err := lines.Decode(&info)
		if errors.Is(err, io.EOF) || !yield(info, err) || err != nil {
			return
		}
	}
}

// Close frees the disk that the backup takes.
func (b *Backup) Close() (err error) {
	for _, file := range b.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// soundStore fails the reading of a blob whose bytes have changed in the store.
// The backup's own checksum would vouch for them.
type soundStore struct{ blob.Store }

func (s soundStore) Open(ctx context.Context, key string) (io.ReadSeekCloser, error) {
	content, err := s.Store.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	uid := blob.ProjectOf(key)
	if oid, isObject := strings.CutPrefix(key, blob.LFSPrefix(uid)); isObject && (lfspointer.Pointer{OID: oid}).Valid() {
		return soundReader{content, objectSum{sha256.New(), oid}}, nil
	}
	if strings.HasPrefix(key, blob.PacksPrefix(uid)) {
		return soundReader{content, &packSum{sum: sha1.New()}}, nil
	}
	return content, nil
}

// checksum is written all of a blob.
type checksum interface {
	io.Writer
	matches() bool
}

// soundReader must be read from start to end.
type soundReader struct {
	io.ReadSeekCloser
	sum checksum
}

func (r soundReader) Read(p []byte) (int, error) {
	n, err := io.TeeReader(r.ReadSeekCloser, r.sum).Read(p)
	if err == io.EOF && !r.sum.matches() {
		return 0, refusal.Failure("the blob store holds damaged bytes").Fix("%s", lossFix)
	}
	return n, err
}

type objectSum struct {
	hash.Hash
	oid string
}

func (s objectSum) matches() bool { return hex.EncodeToString(s.Sum(nil)) == s.oid }

// packSum holds back the last bytes, which in a pack are the sum of the others.
type packSum struct {
	sum  hash.Hash
	last []byte
}

func (s *packSum) Write(p []byte) (int, error) {
	s.last = append(s.last, p...)
	body := max(len(s.last)-sha1.Size, 0)
	s.sum.Write(s.last[:body])
	s.last = append(s.last[:0], s.last[body:]...)
	return len(p), nil
}

func (s *packSum) matches() bool { return string(s.sum.Sum(nil)) == string(s.last) }
