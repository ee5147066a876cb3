package publish

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf/internal/base/durable"
)

const recordFile = "record.json"

// ReadRecord returns the record in a job's folder, for where that does not outlast a suspend.
func ReadRecord(dir string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, recordFile)) }

// AdoptRecord gives a folder what ReadRecord returned, unless it has a record of its own.
func AdoptRecord(dir string, record []byte) error {
	if _, err := ReadRecord(dir); !errors.Is(err, fs.ErrNotExist) || len(record) == 0 {
		return nil
	}
	if err := durable.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, recordFile), record, 0o600)
}
