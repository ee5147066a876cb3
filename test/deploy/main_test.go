// Package deploy tests the image, the Helm chart and the compose file.
package deploy

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func refused(t testing.TB, err error, wanted ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("want a refusal with %q", wanted)
	}
	contains(t, err.Error(), wanted...)
}
