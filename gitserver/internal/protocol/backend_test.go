package protocol

import (
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestCGIResponse(t *testing.T) {
	for name, test := range map[string]struct {
		output, want string
		skip         int
		fails        bool
	}{
		"a body":                   {output: "Pragma: no-cache\r\n\r\none\r\n\r\ntwo", want: "one\r\n\r\ntwo"},
		"a body's start skipped":   {output: "Pragma: no-cache\r\n\r\n0000refs", skip: 4, want: "refs"},
		"an error page":            {output: "Status: 404 Not Found\r\nPragma: no-cache\r\n\r\nsorry", fails: true},
		"headers that never ended": {output: "Pragma: no-cache\r\n", fails: true},
	} {
		for size := 1; size <= len(test.output); size++ {
			var body strings.Builder
			response := &cgiResponse{body: &body, skip: test.skip}
			for piece := range slices.Chunk([]byte(test.output), size) {
				expect.Must(response.Write(piece))
			}
			if err := response.failure(); body.String() != test.want || (err != nil) != test.fails {
				t.Errorf("%s, in writes of %d bytes: got %q and %v", name, size, &body, err)
			}
		}
	}
}
