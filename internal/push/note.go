package push

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	maxNoteBytes = 4096
	// maxOpenNotes is for each owner, so that an agent in a loop buries nobody.
	maxOpenNotes = 20
)

var errLongNote = refusal.New(gitshelf.ErrTooLarge, "a note may be %d bytes at most", maxNoteBytes).
	Fix("write the details to a file on the shelf, and name that file in the note")

// note raises an item from a pushed blob. No ref is made, and no object kept.
func (s *decision) note(ctx context.Context, blob odb.ID) (verdict, error) {
	text, err := s.noteText(blob)
	if err != nil {
		return verdict{}, err
	}
	item, record, err := s.Note(ctx, s.draft, s.judge.Caller.Owner(), text)
	return verdict{Result: Result{Notes: []string{"attention item " + item.ID + " is open"}}, record: record}, err
}

func (s *decision) noteText(blob odb.ID) (string, error) {
	if kind, err := s.store.Kind(blob); err != nil || kind != plumbing.BlobObject {
		return "", refusal.Invalid("%s takes a blob that holds a note", wire.NoteRef).
			Fix("raise the item with:\n  gitshelf-sandbox note 'What a person should look at'")
	}
	if size, err := s.store.Size(blob); err != nil {
		return "", err
	} else if size > maxNoteBytes {
		return "", errLongNote
	}
	text, err := s.store.Blob(blob)
	return string(text), err
}

// Note returns the item for an owner's note, and what adds it to d. That is
// nil when the same note is open already.
func (r *Receiver) Note(ctx context.Context, d *journal.Draft, owner, text string) (_ gitshelf.AttentionItem, record func(), _ error) {
	text = strings.TrimSpace(text)
	if err := checkNote(d.Project.Project, text); err != nil {
		return gitshelf.AttentionItem{}, nil, err
	}
	open, err := r.Journal.Attention(ctx, d.Project.UID, journal.AttentionQuery{Owner: owner, States: []gitshelf.AttentionState{gitshelf.AttentionOpen}})
	if err != nil {
		return gitshelf.AttentionItem{}, nil, err
	}
	open = slices.DeleteFunc(open, func(item journal.AttentionItem) bool { return item.Kind != gitshelf.AttentionNote })
	if at := slices.IndexFunc(open, func(item journal.AttentionItem) bool { return item.Message == text }); at >= 0 {
		return open[at].AttentionItem, nil, nil
	}
	if len(open) >= maxOpenNotes {
		return gitshelf.AttentionItem{}, nil, refusal.New(gitshelf.ErrRefused, "%d of your notes are open, which is the most there may be", maxOpenNotes).
			Fix("write it to a file on the shelf instead, or have a person dismiss one:\n  gitshelf attention resolve %s %s --dismiss", d.Project.Name, open[0].ID)
	}
	item := gitshelf.AttentionItem{
		ID: uuid.Must(uuid.NewV7()).String(), Kind: gitshelf.AttentionNote, State: gitshelf.AttentionOpen,
		Demand: d.Actor.Demand, Actor: d.Actor, Paths: []string{}, Message: text, CreatedAt: d.Now, OpensAt: d.Now,
	}
	return item, func() { d.OpenAttention(journal.AttentionItem{AttentionItem: item, Owner: owner}) }, nil
}

func checkNote(project gitshelf.Project, text string) error {
	switch {
	case len(text) > maxNoteBytes:
		return errLongNote
	case text == "" || !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return refusal.Invalid("the note is empty, or is not UTF-8 text").Fix("say in words what a person should look at")
	case project.Kind != gitshelf.KindShelf || project.SecretScan == gitshelf.SecretScanOff:
		return nil
	}
	return secretscan.Check("the note", text)
}
