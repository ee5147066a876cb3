package attention

import (
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// Attach runs in this process and reads its environment, so the test is not parallel.
func TestAttach_ignoresGitsDefaultFormats(t *testing.T) {
	s := shelf{Server: testbed.Start(t, testbed.Options{}), t: t, name: "acme/app"}
	s.Create(s.name, gitshelf.KindShelf)
	t.Setenv("GIT_DEFAULT_HASH", "sha256")
	t.Setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
	b := s.attached("a")
	b.inSync()
	expect.Contains(t, b.Read(".git/HEAD"), "refs/heads/main")
}
