package seal_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/store/seal"
)

func newSealer(t *testing.T, keyText string) *seal.Sealer {
	t.Helper()
	key, err := seal.ParseKey(keyText)
	if err != nil {
		t.Fatal(err)
	}
	sealer, err := seal.New(key)
	if err != nil {
		t.Fatal(err)
	}
	return sealer
}

func TestSealer_roundTrip(t *testing.T) {
	text, plain := seal.NewKeyText(), []byte("a secret to keep")
	sealer := newSealer(t, text)
	sealed := sealer.Seal("vault", plain)
	if bytes.Contains(sealed, plain) || bytes.Equal(sealed, sealer.Seal("vault", plain)) {
		t.Error("the sealed form shows the secret, or repeats")
	}
	for _, spelling := range []string{text, " \t" + text + "\r\n", strings.TrimRight(text, "=")} {
		if got, err := newSealer(t, spelling).Open("vault", sealed); !bytes.Equal(got, plain) {
			t.Errorf("got %q (%v), want %q", got, err, plain)
		}
	}
}

func TestSealer_Open_refusals(t *testing.T) {
	sealer := newSealer(t, seal.NewKeyText())
	sealed := sealer.Seal("vault", []byte("secret"))

	_, err := newSealer(t, seal.NewKeyText()).Open("vault", sealed)
	if !errors.Is(err, seal.ErrWrongKey) || !strings.Contains(err.Error(), "GITSHELF_MASTER_KEY") || !strings.Contains(err.Error(), "master.key") {
		t.Errorf("another key: got %v", err)
	}
	if _, err := sealer.Open("other", sealed); !errors.Is(err, seal.ErrDamaged) {
		t.Errorf("another purpose: got %v", err)
	}
	if _, err := sealer.Open("vault", append([]byte{2}, sealed[1:]...)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format: got %v", err)
	}
	for i := range sealed {
		if _, err := sealer.Open("vault", sealed[:i]); !errors.Is(err, seal.ErrDamaged) {
			t.Errorf("cut to %d bytes: got %v", i, err)
		}
		altered := bytes.Clone(sealed)
		altered[i] ^= 1
		if _, err := sealer.Open("vault", altered); err == nil {
			t.Errorf("byte %d was altered unnoticed", i)
		}
	}
}

func TestParseKey_refusals(t *testing.T) {
	for _, text := range []string{"", "c2hvcnQ=", "not*base64", strings.Repeat("ab", 32)} {
		_, err := seal.ParseKey(text)
		if err == nil || !strings.Contains(err.Error(), "32 bytes in base64") || text != "" && strings.Contains(err.Error(), text) {
			t.Errorf("%q: got %v, want the fix without the text", text, err)
		}
	}
	if _, err := seal.New(make([]byte, 16)); err == nil {
		t.Error("a key of 16 bytes was accepted")
	}
}
