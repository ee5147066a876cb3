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

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sync/semaphore"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/catalog"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// FileName changes with the schema or the way in which text is prepared.
const FileName = "search-5.db"

// maxIndexed is how much of one document can be found.
const maxIndexed = 1 << 20

// maxPassages is more than maxIndexed makes of real text. A passage's row is its
// document's id times this, plus its number.
const maxPassages = 1 << 14

// words has each document as it was written, so that a link's target is found too.
// It keeps its content, without which FTS5 does not correct its counts at a deletion.
const schema = `
CREATE TABLE IF NOT EXISTS tip (tree TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS documents (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, title TEXT NOT NULL, passages INTEGER NOT NULL);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(name, title, body, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE VIRTUAL TABLE IF NOT EXISTS unstemmed USING fts5(text, content = '', contentless_delete = 1, detail = none,
	tokenize = 'unicode61 remove_diacritics 2');
CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab(unstemmed, row)`

// Index is one tree's view of a file, for one goroutine. Any number may be open on
// a file, but only one Open or Remove may run on it at a time.
type Index struct {
	db *sql.DB
	// tx holds SQLite's shared lock, for which an Open that must write waits.
	tx *sql.Tx
	// documents and passages count the rows of each.
	documents, passages float64
	// Lessons, once set, keeps retired lessons out of every answer, and marks and lowers stale ones.
	Lessons catalog.View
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
	// A search takes far less than the minute for which an update waits.
	const settings = "_pragma=synchronous(OFF)&_pragma=busy_timeout(60000)"
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: file, RawQuery: settings}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	index := &Index{db: db}
	if err := index.follow(ctx, objects, tree); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if index.tx, err = db.BeginTx(context.WithoutCancel(ctx), nil); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	// The first read takes the lock.
	if err := index.tx.QueryRowContext(ctx, `SELECT count(*), total(passages) FROM documents`).Scan(&index.documents, &index.passages); err != nil {
		return nil, errors.Join(err, index.Close())
	}
	return index, nil
}

// Close leaves the file for the next Open.
func (x *Index) Close() error { return errors.Join(x.tx.Rollback(), x.db.Close()) }

// builds bounds how many indexes are made from nothing at once. No update or search waits for it.
var builds = semaphore.NewWeighted(4)

func (x *Index) follow(ctx context.Context, objects *odb.Store, tree odb.ID) error {
	if _, err := x.db.ExecContext(ctx, schema); err != nil {
		return err
	}
	var indexed string
	if err := x.db.QueryRowContext(ctx, `SELECT coalesce(max(tree), '') FROM tip`).Scan(&indexed); err != nil || indexed == tree.String() {
		return err
	}
	if indexed == "" {
		if err := builds.Acquire(ctx, 1); err != nil {
			return err
		}
		defer builds.Release(1)
	}
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // Does nothing after a commit.
	x.Changed = true
	u := update{ctx: ctx, tx: tx, objects: objects}
	// The transaction's end closes it.
	if u.addPassage, err = tx.PrepareContext(ctx, `INSERT INTO passages (rowid, text) VALUES (?, ?)`); err != nil {
		return err
	}
	if err := objects.Diff(plumbing.NewHash(indexed), tree, u.apply); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM tip; INSERT INTO tip VALUES (?)`, tree.String()); err != nil {
		return err
	}
	return tx.Commit()
}

type update struct {
	ctx        context.Context
	tx         *sql.Tx
	objects    *odb.Store
	addPassage *sql.Stmt
}

func (u update) apply(change odb.Change) error {
	if change.IsFolder() || manifest.IsManifest(change.Path) {
		return nil
	}
	if odb.IsRegular(change.Old) {
		if err := u.remove(change.Path); err != nil {
			return err
		}
	}
	if !odb.IsRegular(change.New) {
		return nil
	}
	return u.add(change.Path, change.New)
}

func (u update) remove(name string) error {
	var id int64
	if err := u.tx.QueryRowContext(u.ctx, `DELETE FROM documents WHERE path = ? RETURNING id`, name).Scan(&id); err != nil {
		return err
	}
	_, err := u.tx.ExecContext(u.ctx, `DELETE FROM words WHERE rowid = ?1; DELETE FROM unstemmed WHERE rowid = ?1;
		DELETE FROM passages WHERE rowid >= ?1 * ?2 AND rowid < (?1 + 1) * ?2`, id, maxPassages)
	return err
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
	passages := document.Passages(document.KindOf(entry), body, title)
	passages = passages[:min(len(passages), maxPassages)]
	if lesson.Is(name) {
		body = searchedIn(body)
	}
	added, err := u.tx.ExecContext(u.ctx, `INSERT INTO documents (path, title, passages) VALUES (?, ?, ?)`,
		name, cmp.Or(title, document.Title(entry.Name)), len(passages))
	if err != nil {
		return err
	}
	id, err := added.LastInsertId()
	if err != nil {
		return err
	}
	_, err = u.tx.ExecContext(u.ctx, `INSERT INTO words (rowid, name, title, body) VALUES (?1, ?2, ?3, ?4);
		INSERT INTO unstemmed (rowid, text) VALUES (?1, ?2 || ' ' || ?3 || ' ' || ?4)`,
		id, prepare(nameWords(name)), prepare(title), prepare(body))
	for i := 0; i < len(passages) && err == nil; i++ {
		_, err = u.addPassage.ExecContext(u.ctx, id*maxPassages+int64(i), prepare(passages[i]))
	}
	return err
}

// searchedIn keeps of a lesson's sources only the paths. Every lesson has their other words.
func searchedIn(text string) string {
	matter, text := lesson.Split(text)
	for _, source := range matter.Sources {
		text += "\n" + source.Path
	}
	for _, other := range matter.OtherSources() {
		text += "\n" + other
	}
	return text
}

func textOf(entry odb.Entry, content []byte, limit int) (string, document.Form) {
	if _, isPointer := lfspointer.Parse(content); isPointer {
		return "", document.FormBinary
	}
	return document.Text(document.KindOf(entry), content, limit)
}

// each runs a query, and calls found after each row has been read into the targets.
func (x *Index) each(ctx context.Context, targets []any, found func(), query string, args ...any) error {
	rows, err := x.tx.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }() // Err reports what matters.
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		found()
	}
	return rows.Err()
}
