package main

import (
	"os"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) {
	if root := os.Getenv(backendVariable); root != "" {
		serveBackend(root)
	}
	testbed.Main(m)
}

func TestParts_fillTheirTables(t *testing.T) {
	testbed.Slow(t)
	for _, part := range parts {
		t.Run(part.name, func(t *testing.T) {
			for _, rows := range part.measure(t, smokeScale) {
				if len(rows) < 2 || len(rows[len(rows)-1]) != len(rows[0]) {
					t.Errorf("got %q", rows)
				}
			}
		})
	}
}
