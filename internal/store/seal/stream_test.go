package seal_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gitshelf/gitshelf/internal/store/seal"
)

func TestSealer_stream(t *testing.T) {
	const chunk = 256 << 10
	sealer := newSealer(t, seal.NewKeyText())
	for _, size := range []int64{1, chunk - 1, chunk, 3 * chunk, 2*chunk + 7} {
		plain := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(plain)
		stream, sealedSize := sealer.SealStream("save", bytes.NewReader(plain), size)
		sealed, err := io.ReadAll(stream)
		if err != nil || int64(len(sealed)) != sealedSize {
			t.Fatalf("%d bytes: sealed %d of %d: %v", size, len(sealed), sealedSize, err)
		}
		open := func(purpose string, sealed []byte) ([]byte, error) {
			return io.ReadAll(sealer.OpenStream(purpose, bytes.NewReader(sealed), size))
		}
		if opened, err := open("save", sealed); err != nil || !bytes.Equal(opened, plain) {
			t.Errorf("%d bytes did not come back: %v", size, err)
		}
		third := len(sealed) / 3
		for what, damaged := range map[string][]byte{"cut": sealed[:2*third], "reordered": slices.Concat(sealed[third:], sealed[:third])} {
			if _, err := open("save", damaged); err == nil {
				t.Errorf("%d bytes opened when %s", size, what)
			}
		}
		if _, err := open("another", sealed); err == nil {
			t.Errorf("%d bytes opened for another purpose", size)
		}
	}
}
