// Package journaltest is the contract that every journal adapter passes.
package journaltest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Run tests an adapter. Each call of open returns an empty journal, which Run closes.
func Run(t *testing.T, open func(*testing.T) journal.Journal) {
	tests := map[string]func(fixture){
		"Append_numbersAndReceipts":   appendNumbersAndReceipts,
		"Append_refusals":             appendRefusals,
		"Append_lostPosition":         appendLostPosition,
		"Append_malformed":            appendMalformed,
		"Append_allOrNothing":         appendAllOrNothing,
		"Append_severalWrites":        appendSeveralWrites,
		"Append_racingWriters":        appendRacingWriters,
		"Append_racingCreators":       appendRacingCreators,
		"Append_cancelled":            appendCancelled,
		"Append_oddBytes":             appendOddBytes,
		"Project_row":                 projectRow,
		"Project_names":               projectNames,
		"Project_lastDeleted":         projectLastDeleted,
		"Projects_pages":              projectsPages,
		"Events_queries":              eventsQueries,
		"Events_boundedBytes":         eventsBoundedBytes,
		"Entries_ranges":              entriesRanges,
		"Entries_boundedBytes":        entriesBoundedBytes,
		"Entries_duringCompaction":    entriesDuringCompaction,
		"RefOwner":                    refOwner,
		"AddCheckpoint_compacts":      checkpointCompacts,
		"AddCheckpoint_refusals":      checkpointRefusals,
		"Token_row":                   tokenRow,
		"Tokens_queries":              tokensQueries,
		"ExtendToken":                 extendToken,
		"Demands":                     demands,
		"Attention_queries":           attentionQueries,
		"ProjectsWithDueAttention":    dueAttention,
		"SigningKeys":                 signingKeys,
		"Record_order":                recordOrder,
		"Accounts":                    accounts,
		"Record_absorbs":              recordAbsorbs,
		"Secrets":                     secrets,
		"PublicKeys":                  publicKeys,
		"Members":                     members,
		"Projects_ofOrg":              projectsOfOrg,
		"Vault":                       vault,
		"Reseal":                      reseal,
		"Mirrors":                     mirrors,
		"Webhooks":                    webhooks,
		"ServerSecret":                serverSecrets,
		"Journal_missingRows":         missingRows,
		"Journal_pingFailsOnceClosed": pingFailsOnceClosed,
	}
	for _, more := range []map[string]func(fixture){
		replicasTests, archiveTests, upkeepTests, purgesTests, sessionsTests, overviewsTests, originsTests, settingsTests, savesTests,
		orgShelvesTests, clusterTests, lessonsTests,
	} {
		maps.Copy(tests, more)
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f := fixture{T: t, j: open(t)}
			t.Cleanup(func() { f.ok(f.j.Close()) })
			test(f)
		})
	}
}

// noon has nanoseconds, which must survive.
var noon = time.Date(2026, 3, 1, 12, 0, 0, 123456789, time.UTC)

type fixture struct {
	*testing.T
	j journal.Journal
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) fails(what string, err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

func equal[T any](f fixture, what string, got, want T) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// result is what a read returned, so that it can be checked in one expression.
type result[T any] struct {
	value T
	err   error
}

func read[T any](value T, err error) result[T] { return result[T]{value, err} }

func (r result[T]) must(f fixture) T {
	f.Helper()
	f.ok(r.err)
	return r.value
}

func pluck[T, Field any](rows []T, field func(T) Field) (fields []Field) {
	for _, row := range rows {
		fields = append(fields, field(row))
	}
	return fields
}

func newProject(name string) journal.Project {
	return journal.Project{Project: gitshelf.Project{
		Name: name, UID: rand.Text(), Kind: gitshelf.KindShelf, Authors: gitshelf.AuthorsEnforce,
		DefaultBranch: "main", CreatedAt: noon,
	}}
}

// writeTo numbers the events after the project's, and makes one up if need be.
func writeTo(project journal.Project, events ...gitshelf.Event) journal.Write {
	if len(events) == 0 {
		events = []gitshelf.Event{{Type: gitshelf.EventProjectUpdated}}
	}
	for i := range events {
		events[i].Seq, events[i].Time = project.Seq+1+int64(i), noon
	}
	return journal.Write{ID: rand.Text(), Project: project, Events: events}
}

// append returns the project as the write leaves it.
func (f fixture) append(write journal.Write) journal.Project {
	f.Helper()
	f.ok(f.j.Append(f.Context(), write))
	return f.project(write.Project.UID)
}

func (f fixture) project(uid string) journal.Project {
	f.Helper()
	return read(f.j.Project(f.Context(), uid)).must(f)
}

func (f fixture) create(name string) journal.Project {
	f.Helper()
	return f.append(writeTo(newProject(name)))
}

// setDeleted deletes the project, or restores it when at is zero.
func (f fixture) setDeleted(project journal.Project, at time.Time) journal.Project {
	f.Helper()
	project.DeletedAt = at
	return f.append(writeTo(project))
}

func (f fixture) push(project journal.Project, packs ...journal.Pack) journal.Project {
	f.Helper()
	write := writeTo(project)
	write.Packs = packs
	return f.append(write)
}

func (f fixture) events(uid string, query journal.EventQuery) ([]gitshelf.Event, bool) {
	f.Helper()
	events, more, err := f.j.Events(f.Context(), uid, query)
	f.ok(err)
	return events, more
}

func eventSeq(event gitshelf.Event) int64 { return event.Seq }
func entrySeq(entry journal.Entry) int64  { return entry.Seq }

func seqRange(first, last int64) (seqs []int64) {
	for seq := first; seq <= last; seq++ {
		seqs = append(seqs, seq)
	}
	return seqs
}

func hash(n int) plumbing.Hash { return plumbing.NewHash(fmt.Sprintf("%040x", n)) }

func blobPack(key string) journal.Pack {
	return journal.Pack{Checksum: hash(len(key)), Size: 1 << 33, BlobKey: key}
}

func missingRows(f fixture) {
	ctx, uid := f.Context(), f.create("acme/app").UID
	for what, err := range map[string]error{
		"Receipt":            read(f.j.Receipt(ctx, "none")).err,
		"Project":            read(f.j.Project(ctx, "none")).err,
		"LiveProject":        read(f.j.LiveProject(ctx, "acme/none")).err,
		"LastDeletedProject": read(f.j.LastDeletedProject(ctx, "acme/app")).err,
		"Token":              read(f.j.Token(ctx, "none")).err,
		"Demand":             read(f.j.Demand(ctx, uid, "none")).err,
		"RefOwner":           read(f.j.RefOwner(ctx, uid, "refs/heads/none")).err,
	} {
		f.fails(what, err, journal.ErrNotFound)
	}
}

func pingFailsOnceClosed(f fixture) {
	f.ok(f.j.Ping(f.Context()))
	f.ok(f.j.Close())
	if f.j.Ping(f.Context()) == nil {
		f.Error("a closed journal answers Ping")
	}
}

func describe[Query any](query Query) string { return fmt.Sprintf("%+v", query) }
