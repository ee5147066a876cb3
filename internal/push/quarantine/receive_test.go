package quarantine

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

func TestReceive_countsWhatAThinPackBuildsAgainstTheRoom(t *testing.T) {
	client, server := gittest.New(t), gittest.New(t)
	noise := make([]byte, 400<<10)
	expect.Must(rand.Read(noise))
	first := client.CommitOf(client.TreeOf(map[string]string{"file": string(noise)}))
	second := client.CommitOf(client.TreeOf(map[string]string{"file": string(noise) + "more"}), first)
	client.Flush(second)
	server.Index([]byte(client.Git(first.ID.String(), "pack-objects", "--revs", "--stdout")))
	thin := []byte(client.Git(fmt.Sprintf("%s\n^%s\n", second.ID, first.ID), "pack-objects", "--revs", "--stdout", "--thin", "--no-reuse-object"))

	bounds := limits.Limits{PushBytes: 1 << 10, Objects: 3, InflatedBytes: 1 << 20}
	var held int64
	for range 24 {
		q := New(server.Runner, func() (string, error) { return t.TempDir(), nil }, server.Dir)
		t.Cleanup(q.Close)
		if pack := expect.Must(q.Receive(t.Context(), server.Store, bytes.NewReader(thin), bounds)).Pack; pack.InMemory() {
			held += pack.Size
		}
	}
	if held == 0 || held > 8<<20 {
		t.Errorf("the pushes hold %d bytes", held)
	}
}
