package catalog

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// BenchmarkNotes measures what a push of one lesson pays on a shelf of 5,000, whose objects are in memory.
func BenchmarkNotes(b *testing.B) {
	const lessons, words, vocabulary = 5000, 100, 20000
	objects := odb.NewStore(odb.NewCache(1<<20), odb.NewFacts(), nil)
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 5, vocabulary)
	var entries []odb.Entry
	for i := range lessons + 1 {
		var text []byte
		for range words {
			text = fmt.Appendf(text, "word%d ", zipf.Uint64())
		}
		entries = append(entries, odb.Entry{Name: fmt.Sprintf("%05d.md", i), Mode: filemode.Regular, Hash: objects.Put(plumbing.BlobObject, text)})
	}
	before, after, began := objects.PutTree(entries[:lessons]), objects.PutTree(entries), time.Now()
	known := expect.Value(new(Catalog).advance(objects, before))(b)
	first := time.Since(began)
	added := []gitshelf.PathChange{{Path: "memory/" + entries[lessons].Name, Change: gitshelf.ChangeAdded}}
	for b.Loop() {
		expect.Value(known.advance(objects, after))(b).Notes(added)
	}
	b.ReportMetric(first.Seconds()*1000, "first-ms")
}
