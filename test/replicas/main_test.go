// Package replicas tests several servers on one PostgreSQL database and one S3 bucket.
package replicas

import (
	"math/rand/v2"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func note(path string) gitshelf.CommitRequest {
	return gitshelf.CommitRequest{Message: "Note", Files: []gitshelf.FileEdit{{Path: path, Content: []byte("# Note\n")}}}
}

func commit(t testing.TB, via *testbed.Server, project, path string) gitshelf.Event {
	t.Helper()
	return expect.Value(via.API.Commit(t.Context(), project, note(path)))(t)
}

// bulky is text whose pack is too large for a journal row, and so goes to the store.
func bulky(random *rand.Rand) string {
	text := make([]byte, 600<<10)
	for i := range text {
		text[i] = "abcdefghijklmnopqrstuvwxyz    \n."[random.IntN(32)]
	}
	return string(text)
}
