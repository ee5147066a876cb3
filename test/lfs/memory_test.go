package lfs_test

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const memoryBound = 150_000_000

var largest = flag.Int64("largest", 256, "MiB in TestMemory's single object, which must be over the bound")

// generate writes bytes that do not compress, and returns their hash.
func generate(t *testing.T, path string, seed byte, size int64) string {
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{seed}), size)
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	return hashFile(t, path)
}

func hashFile(t *testing.T, path string) string {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	return string(sum.Sum(nil))
}

func TestMemory(t *testing.T) {
	testbed.Slow(t)
	t.Run("one", func(t *testing.T) { upAndDown(t, 1, *largest<<20) })
	// git-lfs moves eight files at once.
	t.Run("eight_64MiB", func(t *testing.T) { upAndDown(t, 8, 64<<20) })
}

func upAndDown(t *testing.T, files byte, size int64) {
	onBothStores(t, testbed.Options{Measured: true}, func(t *testing.T, s site) {
		p := s.project("acme/app", gitshelf.KindPlain)
		author, hashes := p.clone(t, p.writer), map[string]string{}
		for i := range files {
			name := fmt.Sprint(i, ".dat")
			hashes[name] = generate(t, filepath.Join(author.Dir, name), i, size)
		}
		author.Commit("Add large files")
		idle, start := s.PeakMemory(), time.Now()
		author.Git("push", "origin", "HEAD:main")
		up := time.Since(start)
		if err := os.RemoveAll(author.Dir); err != nil {
			t.Fatal(err)
		}

		start = time.Now()
		other := p.clone(t, p.reader)
		peak := s.PeakMemory()
		t.Logf("peak %d MB (%d MB before); push %.1fs, clone %.1fs", peak/1e6, idle/1e6, up.Seconds(), time.Since(start).Seconds())
		if peak >= memoryBound {
			t.Errorf("the server's peak memory is %d bytes, over %d", peak, memoryBound)
		}
		for name, want := range hashes {
			if hashFile(t, filepath.Join(other.Dir, name)) != want {
				t.Errorf("%s came back changed", name)
			}
		}
	})
}
