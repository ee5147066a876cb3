package push

import (
	"bytes"
	"fmt"
	"path"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// maxEncodingNotes keeps an import of old documents from flooding the terminal.
const maxEncodingNotes = 10

// encodingNotes tell a writer which documents are not UTF-8, and how to convert them.
type encodingNotes struct {
	notes []string
	// advice ends in the command for a file.
	advice  func(name string) string
	leftOut int
}

func (n *encodingNotes) check(name string, kind document.Kind, content []byte) {
	if document.FormOf(kind, content) != document.FormNotUTF8 {
		return
	}
	if len(n.notes) == maxEncodingNotes {
		n.leftOut++
		return
	}
	if startsAsUTF16(content) {
		n.notes = append(n.notes, fmt.Sprintf("note: %.300q is not UTF-8, and only partly UTF-16, so manifests, search and "+
			"briefs lack its text. Open it in an editor, retype what is garbled, and save it as UTF-8", name))
		return
	}
	// The writer names the encoding, since a wrong guess would garble the text for good.
	fault, examples := "is not UTF-8", "WINDOWS-1250 or SHIFT_JIS"
	if bytes.IndexByte(content, 0) >= 0 {
		fault = "is not UTF-8 text, as it has NUL bytes"
		examples = `UTF-16LE; if the NULs are only stray ones, put tr -d '\000' for iconv and its options`
	}
	n.notes = append(n.notes, fmt.Sprintf("note: %.300q %s, so manifests, search and briefs lack its text. "+
		"Put its encoding for ENCODING (such as %s), and %s", name, fault, examples, n.advice(name)))
}

// startsAsUTF16 looks for its byte order mark, with which that of UTF-32 also starts.
func startsAsUTF16(content []byte) bool {
	has := func(mark string) bool { return bytes.HasPrefix(content, []byte(mark)) }
	return has("\xfe\xff") || has("\xff\xfe") && !has("\xff\xfe\x00\x00")
}

func (n *encodingNotes) all() []string {
	if n.leftOut == 0 {
		return n.notes
	}
	return append(n.notes, fmt.Sprintf("note: %d more files are not UTF-8; the manifest marks each", n.leftOut))
}

// landingNotes returns the notes on the files that a landing changed. It runs
// after the landing is decided, so a file that cannot be read only loses its note.
func (p *Push) landingNotes(tree odb.ID, changes []gitshelf.PathChange) []string {
	found := encodingNotes{advice: func(name string) string {
		// The file is replaced only once all of it has been converted.
		return fmt.Sprintf(`run this at the top of the checkout before you commit it again: `+
			`t=$(mktemp) && iconv -f ENCODING -t UTF-8 <%s >"$t" && cat "$t" >%[1]s`, shell.Quote(name))
	}}
	for _, change := range changes {
		entry, err := p.store.Find(tree, change.Path)
		if err != nil || !odb.IsRegular(entry) {
			continue
		}
		if content, err := p.store.Blob(entry.Hash); err == nil {
			found.check(change.Path, document.KindOf(entry), content)
		}
	}
	return found.all()
}

// CommitNotes returns the notes on the files that came through the commit API.
func (r *Receiver) CommitNotes(project gitshelf.Kind, files []gitshelf.FileEdit) []string {
	if project != gitshelf.KindShelf {
		return nil
	}
	found := encodingNotes{advice: func(name string) string {
		return "commit what this prints: iconv -f ENCODING -t UTF-8 <" + shell.Quote(path.Base(name))
	}}
	for _, file := range files {
		// A larger file goes to LFS, where no encoding is read.
		if int64(len(file.Content)) <= r.Limits.ShelfBlobBytes {
			found.check(file.Path, document.KindOf(odb.Entry{Name: file.Path}), file.Content)
		}
	}
	return found.all()
}
