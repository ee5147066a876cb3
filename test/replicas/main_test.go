// Package replicas tests several servers on one PostgreSQL database and one S3 bucket.
package replicas

import (
	"math/rand/v2"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func note(path string) gitshelf.CommitRequest {
	return gitshelf.CommitRequest{Message: "Note", Files: []gitshelf.FileEdit{{Path: path, Content: []byte("# Note\n")}}}
}

func commit(t testing.TB, via *testbed.Server, project, path string) gitshelf.Event {
	t.Helper()
	return must(via.API.Commit(t.Context(), project, note(path)))(t)
}

// bulky is text whose pack is too large for a journal row, and so goes to the store.
func bulky(random *rand.Rand) string {
	text := make([]byte, 600<<10)
	for i := range text {
		text[i] = "abcdefghijklmnopqrstuvwxyz    \n."[random.IntN(32)]
	}
	return string(text)
}
