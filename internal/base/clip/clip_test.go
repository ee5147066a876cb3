package clip

import "testing"

func TestClip_splitsNoCharacter(t *testing.T) {
	for _, test := range []struct {
		text         string
		limit        int
		bytes, runes string
	}{
		{"", 0, "", ""},
		{"abc", 3, "abc", "abc"},
		{"abcd", 3, "abc…", "abc…"},
		{"äöü", 3, "ä…", "äöü"},
		{"äöüß", 3, "ä…", "äöü…"},
	} {
		if bytes, runes := Bytes(test.text, test.limit), Runes(test.text, test.limit); bytes != test.bytes || runes != test.runes {
			t.Errorf("%+v gave %q and %q", test, bytes, runes)
		}
	}
}
