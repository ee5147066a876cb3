package container

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLookUp(t *testing.T) {
	etc := t.TempDir()
	for name, text := range map[string]string{"passwd": "root:x:0:0::/:/bin/sh\ndev:x:1000:1001::/:/bin/sh\n", "group": "staff:x:50:\n"} {
		if err := os.WriteFile(filepath.Join(etc, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for text, want := range map[string]Owner{"dev": {1000, 1001}, "1000": {1000, 1001}, "dev:staff": {1000, 50}, "7:8": {7, 8}, "7": {7, 0}} {
		if got, err := lookUp(etc, text); err != nil || got != want {
			t.Errorf("%s: got %v, %v, want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"nobody", "dev:none", ""} {
		if got, err := lookUp(etc, text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
