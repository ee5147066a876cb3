package leak

import (
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gitshelf/gitshelf/internal/leak/leaktest"
)

func TestFind_readsUTF16(t *testing.T) {
	text := "# Notes\r\n\r\n" + leaktest.GitHubToken(1) + "\r\n"
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		saved := must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text))
		if got := findAll(saved); len(got) != 1 || got[0] != findAll(text)[0] {
			t.Errorf("got %v", got)
		}
		if got := findAll(saved + leaktest.GitHubToken(2)); len(got) != 2 {
			t.Errorf("with UTF-8 appended, got %v", got)
		}
	}
}
