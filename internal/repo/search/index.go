// Package search ranks a shelf's documents, and assembles briefs from them.
//
// An index is one SQLite FTS5 file. It is disposable, and follows a tree by
// reading only what changed.
package search

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/text/unicode/norm"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// FileName changes with the schema or the way in which text is prepared.
const FileName = "search-3.db"

// maxIndexed is how much of one document can be found.
const maxIndexed = 1 << 20

const schema = `
CREATE TABLE IF NOT EXISTS tip (tree TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS documents (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, title TEXT NOT NULL);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(name, title, body, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE VIRTUAL TABLE IF NOT EXISTS unstemmed USING fts5(text, content = '', contentless_delete = 1, detail = none,
	tokenize = 'unicode61 remove_diacritics 2');
CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab(unstemmed, row)`

// Index is for one goroutine, and its file for one Index at a time.
type Index struct {
	db *sql.DB
	// Changed says that Open wrote to the file.
	Changed bool
}

// Open brings the index in file to tree. One that is damaged, or of a history
// that is gone, is made anew.
func Open(ctx context.Context, file string, objects *odb.Store, tree odb.ID) (*Index, error) {
	index, err := open(ctx, file, objects, tree)
	if err == nil || ctx.Err() != nil {
		return index, err
	}
	if err := Remove(file); err != nil {
		return nil, err
	}
	return open(ctx, file, objects, tree)
}

// IsDamage reports whether err comes from an index that must be removed.
func IsDamage(err error) bool {
	const primaryCode = 0xff
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&primaryCode == sqlite3.SQLITE_CORRUPT
}

// Remove deletes an index, if there is one.
func Remove(file string) error {
	for _, name := range []string{file + "-journal", file} {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func open(ctx context.Context, file string, objects *odb.Store, tree odb.ID) (*Index, error) {
	// The folder that holds it is not trusted after a power cut, so nothing is synced.
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: file, RawQuery: "_pragma=synchronous(OFF)"}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	index := &Index{db: db}
	if err := index.follow(ctx, objects, tree); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return index, nil
}

// Close leaves the file for the next Open.
func (x *Index) Close() error { return x.db.Close() }

func (x *Index) follow(ctx context.Context, objects *odb.Store, tree odb.ID) error {
	if _, err := x.db.ExecContext(ctx, schema); err != nil {
		return err
	}
	var indexed string
	if err := x.db.QueryRowContext(ctx, `SELECT coalesce(max(tree), '') FROM tip`).Scan(&indexed); err != nil || indexed == tree.String() {
		return err
	}
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // Does nothing after a commit.
	x.Changed = true
	u := update{ctx: ctx, tx: tx, objects: objects}
	if err := objects.Diff(plumbing.NewHash(indexed), tree, u.apply); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM tip; INSERT INTO tip VALUES (?)`, tree.String()); err != nil {
		return err
	}
	return tx.Commit()
}

type update struct {
	ctx     context.Context
	tx      *sql.Tx
	objects *odb.Store
}

func (u update) apply(change odb.Change) error {
	if change.IsFolder() || manifest.IsManifest(change.Path) {
		return nil
	}
	if odb.IsRegular(change.Old) {
		_, err := u.tx.ExecContext(u.ctx, `DELETE FROM words WHERE rowid = (SELECT id FROM documents WHERE path = ?1);
			DELETE FROM unstemmed WHERE rowid = (SELECT id FROM documents WHERE path = ?1);
			DELETE FROM documents WHERE path = ?1`, change.Path)
		if err != nil {
			return err
		}
	}
	if !odb.IsRegular(change.New) {
		return nil
	}
	return u.add(change.Path, change.New)
}

// notUTF8 is indexed in place of a text in another encoding. It shows in each
// hit, and a search for it finds all such files.
const notUTF8 = "not UTF-8"

// add indexes a binary file by its name alone.
func (u update) add(name string, entry odb.Entry) error {
	content, err := u.objects.Blob(entry.Hash)
	if err != nil && !errors.Is(err, odb.ErrUnreadable) {
		return err
	}
	title := document.Describe(document.KindOf(entry), content).Title
	body, form := textOf(entry, content, maxIndexed)
	if form == document.FormNotUTF8 {
		body = notUTF8
	}
	// A snippet need not repeat the title.
	if first, rest, _ := strings.Cut(body, "\n"); title != "" && strings.Trim(first, "# ") == title {
		body = rest
	}
	_, err = u.tx.ExecContext(u.ctx, `INSERT INTO documents (path, title) VALUES (?1, ?2);
		INSERT INTO words (rowid, name, title, body) VALUES (last_insert_rowid(), ?3, ?4, ?5);
		INSERT INTO unstemmed (rowid, text) VALUES ((SELECT id FROM documents WHERE path = ?1), ?3 || ' ' || ?4 || ' ' || ?5)`,
		name, cmp.Or(title, document.Title(entry.Name)),
		prepare(strings.TrimSuffix(name, path.Ext(name))), prepare(title), prepare(body))
	return err
}

func textOf(entry odb.Entry, content []byte, limit int) (string, document.Form) {
	if _, isPointer := lfspointer.Parse(content); isPointer {
		return "", document.FormBinary
	}
	return document.Text(document.KindOf(entry), content, limit)
}

const (
	// maxSpellings bounds the words that one beginning is replaced by.
	maxSpellings    = 32
	selectSpellings = `SELECT term FROM vocabulary WHERE term >= ?1 AND term <= ?1 || char(0x10ffff) LIMIT ?2`
)

var lastWord = regexp.MustCompile(`[\pL\pN]*$`)

// spellOut finds the words that each beginning stands for. FTS5 would compare
// stems, and so miss "deployment" for deploy*, and "migration" for migrati*.
func (x *Index) spellOut(ctx context.Context, q Query) (_ Query, err error) {
	q.meanings = map[term][]term{}
	for _, t := range q.terms {
		if t.prefix {
			if q.meanings[t], err = x.meaningsOf(ctx, t); err != nil {
				return q, err
			}
		}
	}
	return q, nil
}

func (x *Index) meaningsOf(ctx context.Context, t term) (meanings []term, _ error) {
	beginning := lastWord.FindString(t.words)
	if beginning == "" {
		return nil, nil
	}
	rows, err := x.db.QueryContext(ctx, selectSpellings, beginning, maxSpellings)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // Err reports what matters.
	for rows.Next() {
		var word string
		if err := rows.Scan(&word); err != nil {
			return nil, err
		}
		meanings = append(meanings, term{words: t.words + word[len(beginning):]})
	}
	// A beginning of that many words is short, and so begins nearly all their stems too.
	if len(meanings) == maxSpellings {
		meanings = append(meanings, t)
	}
	return meanings, rows.Err()
}

// No document can hold these, since prepare drops its control characters.
const (
	matchStart = "\x02"
	matchEnd   = "\x03"
	wordBreak  = "\x1f"
)

// prepare gives text the form in which it is indexed and asked for. In a script
// without spaces each character becomes a word, and so a word a phrase.
func prepare(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range norm.NFC.String(text) {
		switch {
		case unicode.IsControl(r):
			out.WriteByte(' ')
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			out.WriteString(wordBreak + string(r) + wordBreak)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
