package backup

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// The release that wrote the journal must still be able to open it.
func TestRestore_refusalLeavesAnOlderSchema(t *testing.T) {
	used := withApp(t, embedded(t))
	saved := used.backUp()
	used.stop()
	path := filepath.Join(used.config.DataDir, "journal.db")
	execute(path, `DELETE FROM goose_db_version WHERE version_id = (SELECT MAX(version_id) FROM goose_db_version)`)
	before := must(os.ReadFile(path))

	fails(t, restore(t, used.config, saved), "the server is not empty")
	if !bytes.Equal(must(os.ReadFile(path)), before) {
		t.Error("the refused restore changed the journal")
	}
}
