package secretscan

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"
)

func TestFindIn_findsWhatAPieceCuts(t *testing.T) {
	token := "ghp_aZ3" + strings.ToLower(rand.Text()[:16]) + rand.Text()[:17]
	for _, before := range []int{0, pieceBytes - 100, pieceBytes - 20, pieceBytes} {
		var lines []int
		for found, err := range FindIn(strings.NewReader(strings.Repeat("a\n", before/2) + token + strings.Repeat("\n", 200))) {
			if err != nil {
				t.Fatal(err)
			}
			lines = append(lines, found.Line)
		}
		if want := []int{before/2 + 1}; !slices.Equal(lines, want) {
			t.Errorf("after %d bytes, found it on the lines %v, want %v", before, lines, want)
		}
	}
}
