package odb

import (
	"strings"
	"testing"
)

func TestApplyDelta(t *testing.T) {
	long := strings.Repeat("x", 0x10000)
	for name, c := range map[string]struct {
		base, delta, want string
		bad               bool
	}{
		"an empty base":          {"", "\x00\x02\x02hi", "hi", false},
		"copy and insert":        {"abcdef", "\x06\x04\x91\x02\x03\x01!", "cde!", false},
		"a size left out":        {long, "\x80\x80\x04\x80\x80\x04\x80", long, false},
		"a copy past the end":    {"abc", "\x03\x03\x91\x01\x03", "", true},
		"an insert cut short":    {"", "\x00\x02\x02h", "", true},
		"a result that is short": {"", "\x00\x03\x02hi", "", true},
		"a result that is long":  {"", "\x00\x01\x02hi", "", true},
		"another base":           {"a", "\x00\x02\x02hi", "", true},
	} {
		if got, err := applyDelta([]byte(c.base), []byte(c.delta)); string(got) != c.want || (err != nil) != c.bad {
			t.Errorf("%s: got %.20q and %v", name, got, err)
		}
	}
}
