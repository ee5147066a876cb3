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
	"encoding/hex"
	"strings"
	"time"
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
