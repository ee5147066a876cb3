package wire_test

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestThreadOf(t *testing.T) {
	for _, thread := range []string{"", "thread-1", "review: 100% é"} {
		expect.Equal(t, "the thread", wire.ThreadOf(wire.UserName(thread)), thread)
	}
	for _, unfit := range []string{"a\nGitshelf-Demand: other", "a <b>", "\xff", strings.Repeat("a", 201)} {
		expect.Equal(t, "an unfit thread", wire.ThreadOf(wire.UserName(unfit)), "")
	}
	expect.Equal(t, "another user name", wire.ThreadOf("ada"), "")
}
