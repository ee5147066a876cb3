package activity

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestProposedFile_saysThatItsDiffIsLeftOutBesideItsMode(t *testing.T) {
	script := &gitshelf.ConflictFile{Type: gitshelf.EntryFile, Executable: true, Text: new(strings.Repeat(":\n", 60_000))}
	files := newProposedFiles(nil, []gitshelf.ProposedChange{{Path: "rules/run.sh", Change: gitshelf.ChangeAdded, Proposed: script}})
	expect.Contains(t, files[0].Diff.Note, "Now executable.", "Too large to compare")
}
