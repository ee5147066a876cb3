package sqldb

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestRenewCredentials_onlyFromTheSameDatabase(t *testing.T) {
	file := filepath.Join(t.TempDir(), "url")
	check(t, os.WriteFile(file, []byte("postgres://u:first@db.invalid/app"), 0o600))
	started := expect.Must(parseAddress("file:" + file))
	for place, want := range map[string]string{
		"db.invalid/app": "second", "other.invalid/app": "first", "db.invalid:6432/app": "first", "db.invalid/other": "first",
	} {
		check(t, os.WriteFile(file, []byte("postgres://u:second@"+place), 0o600))
		config := started.config.Copy()
		started.renewCredentials(config)
		expect.Equal(t, place, config.Password, want)
	}
}
