package repo

import (
	"testing"
	"time"
)

func TestRestAfter(t *testing.T) {
	for name, test := range map[string]struct {
		reading time.Duration
		size    int64
		want    time.Duration
	}{
		"a small copy":                    {2 * time.Millisecond, 1 << 20, 100 * time.Millisecond},
		"a large copy":                    {200 * time.Millisecond, 240 << 20, 10 * time.Second},
		"a small copy, on a busy machine": {3 * time.Second, 1 << 20, time.Second},
		"a large copy, on a busy machine": {10 * time.Second, 240 << 20, 25 * time.Second},
	} {
		if got := restAfter(test.reading, test.size); got != test.want {
			t.Errorf("%s rests for %s, want %s", name, got, test.want)
		}
	}
}
