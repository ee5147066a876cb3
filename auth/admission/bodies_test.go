package admission

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/gitshelf/gitshelf"
)

func TestBodies_largeOnesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, large := t.TempDir(), strings.Repeat("x", 600<<10)
		bodies := NewBodies(1<<20, dir, gitshelf.ErrTooLarge)
		receive := func(body string) (release func(), err error) {
			whole, release, err := bodies.Receive(t.Context(), strings.NewReader(body), -1)
			if err == nil {
				if got, _ := io.ReadAll(whole); string(got) != body {
					t.Errorf("received %d bytes of %d", len(got), len(body))
				}
			}
			return release, err
		}

		releaseFirst, err := receive(large)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := receive(large); !errors.Is(err, gitshelf.ErrUnavailable) {
			t.Fatalf("a second large body got %v while the first was held", err)
		}
		if _, err := receive("{}"); err != nil {
			t.Fatalf("a small body got %v", err)
		}
		time.AfterFunc(time.Second, releaseFirst)
		release, err := receive(large)
		if err != nil {
			t.Fatalf("after the first was released: %v", err)
		}
		release()
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

func TestBodies_slowSenderHoldsNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		large := strings.Repeat("x", 1<<20)
		bodies := NewBodies(1<<20, t.TempDir(), gitshelf.ErrTooLarge)
		slow, sender := io.Pipe()
		defer sender.CloseWithError(io.ErrUnexpectedEOF)
		go func() { _, _, _ = bodies.Receive(context.Background(), slow, 1<<20) }()
		if _, err := io.WriteString(sender, large[1:]); err != nil {
			t.Fatal(err)
		}
		_, release, err := bodies.Receive(t.Context(), strings.NewReader(large), 1<<20)
		if err != nil {
			t.Fatal(err)
		}
		release()
	})
}

func TestBodies_cutShort(t *testing.T) {
	for _, size := range []int{10, smallBodyBytes + 10} {
		body := io.MultiReader(strings.NewReader(strings.Repeat("x", size)), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, _, err := NewBodies(1<<20, t.TempDir(), gitshelf.ErrTooLarge).Receive(t.Context(), body, -1); !errors.Is(err, gitshelf.ErrInvalid) {
			t.Errorf("after %d bytes: got %v", size, err)
		}
	}
}
