// Package backup is the format of a backup, which every later release must read.
//
// A backup is a tar stream of, in this order:
//
//	gitshelf-backup.json   the Header
//	journal.db             the journal, as a SQLite file at the schema version of its release
//	blobs/KEY              each pack and LFS object
//	sha256                 the SHA-256 of every byte before this file's content
//
// The last file marks the end: a stream without it is no backup.
package backup

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/blob"
)

// format rises only when an older release would misread the stream. A new
// schema needs none, since a restore migrates the journal.
const format = 1

const (
	headerName  = "gitshelf-backup.json"
	journalName = "journal.db"
	blobsFolder = "blobs/"
	endName     = "sha256"

	blockBytes = 512
	// tailBytes is the block that holds the sum, and the two that end a tar stream.
	tailBytes      = 3 * blockBytes
	maxHeaderBytes = 64 << 10
)

// Header says what follows it.
type Header struct {
	Format int `json:"format"`
	// Release wrote the backup.
	Release string    `json:"release"`
	Time    time.Time `json:"time"`
	// Bytes is the length of the whole stream.
	Bytes    int64 `json:"bytes"`
	Projects int   `json:"projects"`
	Blobs    int   `json:"blobs"`
	// MissingBlobs are those that the journal names and the server had lost.
	MissingBlobs int `json:"missingBlobs,omitempty"`
	// JournalSHA256 lets a restore trust the journal before the stream has ended.
	JournalSHA256 string `json:"journalSha256"`
}

func fileHeader(name string, size int64, modified time.Time) *tar.Header {
	return &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, ModTime: modified.Truncate(time.Second)}
}

func sumLine(sum []byte) string { return hex.EncodeToString(sum) + "\n" }

func tail(sum []byte) string {
	line := sumLine(sum)
	return line + strings.Repeat("\x00", tailBytes-len(line))
}

// byteCount counts what is written to it.
type byteCount int64

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

// Content is what a backup is made from.
type Content struct {
	// Header needs only Release, Time, Projects and MissingBlobs.
	Header  Header
	Journal *io.SectionReader
	// Blobs is read twice, and must yield the same each time.
	Blobs iter.Seq2[blob.Info, error]
	Store blob.Store
}

// Writer writes a backup whose length it knows beforehand.
type Writer struct {
	content Content
	header  []byte
}

// NewWriter measures the content.
func NewWriter(content Content) (*Writer, error) {
	sum := sha256.New()
	if _, err := io.Copy(sum, content.journal()); err != nil {
		return nil, err
	}
	w := &Writer{content: content}
	header := &w.content.Header
	header.Format, header.JournalSHA256 = format, hex.EncodeToString(sum.Sum(nil))
	length := w.length(journalName, content.Journal.Size()) + w.length(endName, 0) + tailBytes
	for info, err := range content.Blobs {
		if err != nil {
			return nil, err
		}
		header.Blobs++
		length += w.length(blobsFolder+info.Key, info.Size)
	}
	// The header counts its own bytes, so it is padded to the most that it can take.
	header.Bytes = math.MaxInt64
	longest, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	header.Bytes = length + w.length(headerName, int64(len(longest)))
	w.header, err = json.Marshal(header)
	w.header = append(w.header, bytes.Repeat([]byte(" "), len(longest)-len(w.header))...)
	return w, err
}

func (c Content) journal() io.Reader { return io.NewSectionReader(c.Journal, 0, c.Journal.Size()) }

// length is what a file takes in the stream. A long name takes more blocks.
func (w *Writer) length(name string, size int64) int64 {
	var header byteCount
	_ = tar.NewWriter(&header).WriteHeader(fileHeader(name, size, w.content.Header.Time)) // Write meets the same error
	return int64(header) + (size+blockBytes-1)/blockBytes*blockBytes
}

// Bytes is the length of what Write writes.
func (w *Writer) Bytes() int64 { return w.content.Header.Bytes }

// Write streams the backup. After an error the stream lacks its end.
func (w *Writer) Write(ctx context.Context, to io.Writer) error {
	sum := sha256.New()
	files := tar.NewWriter(io.MultiWriter(to, sum))
	if err := w.add(ctx, files, headerName, bytes.NewReader(w.header), int64(len(w.header))); err != nil {
		return err
	}
	if err := w.add(ctx, files, journalName, w.content.journal(), w.content.Journal.Size()); err != nil {
		return err
	}
	for info, err := range w.content.Blobs {
		if err == nil {
			err = w.addBlob(ctx, files, info)
		}
		if err != nil {
			return err
		}
	}
	if err := files.WriteHeader(fileHeader(endName, int64(len(sumLine(sum.Sum(nil)))), w.content.Header.Time)); err != nil {
		return err
	}
	_, err := io.WriteString(to, tail(sum.Sum(nil)))
	return err
}

func (w *Writer) addBlob(ctx context.Context, files *tar.Writer, info blob.Info) error {
	content, err := w.content.Store.Open(ctx, info.Key)
	if err != nil {
		return err
	}
	return errors.Join(w.add(ctx, files, blobsFolder+info.Key, content, info.Size), content.Close())
}

func (w *Writer) add(ctx context.Context, files *tar.Writer, name string, content io.Reader, size int64) error {
	err := files.WriteHeader(fileHeader(name, size, w.content.Header.Time))
	if err == nil {
		_, err = io.Copy(files, blob.Exactly(ctx, content, size))
	}
	if err != nil {
		return fmt.Errorf("back up %q: %w", name, err)
	}
	return nil
}
