package backupfile

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gitshelf/gitshelf/internal/upkeep/backup"
)

// The time between reports. A terminal's overwrite each other.
const (
	terminalEvery = 200 * time.Millisecond
	logEvery      = 10 * time.Second
)

// Meter returns a backup's header, and the whole stream again, which says to
// progress how far it has been read.
func Meter(stream io.ReadCloser, progress io.Writer) (io.ReadCloser, backup.Header, error) {
	var start bytes.Buffer
	reader, err := backup.NewReader(io.TeeReader(stream, &start))
	if err != nil {
		return nil, backup.Header{}, err
	}
	m := &meter{Closer: stream, from: io.MultiReader(&start, stream), to: progress, total: reader.Header.Bytes, format: "%s\n", every: logEvery}
	if isTerminal(progress) {
		// The cursor is left at the line's start, for whatever is printed next.
		m.format, m.every = "\x1b[K%s\r", terminalEvery
	}
	return m, reader.Header, nil
}

type meter struct {
	io.Closer
	from        io.Reader
	read, total int64

	to       io.Writer
	format   string
	every    time.Duration
	reported time.Time
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	m.read += int64(n)
	if n > 0 && (m.read == m.total || time.Since(m.reported) >= m.every) {
		m.reported = time.Now()
		fmt.Fprintf(m.to, m.format, fmt.Sprintf("%3d%%  %s of %s", m.read*100/m.total, size(m.read), size(m.total)))
	}
	return n, err
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// Describe says what a backup holds.
func Describe(header backup.Header) string {
	text := fmt.Sprintf("the backup of %s (%s, projects: %d, blobs: %d)", header.Time.Local().Format(time.RFC3339), size(header.Bytes), header.Projects, header.Blobs)
	if header.MissingBlobs > 0 {
		text += fmt.Sprintf(", without the blobs that the server had lost (%d)", header.MissingBlobs)
	}
	return text
}
