package cockpit

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// This also shows that the other tests' silence means something.
func TestPolicy_blocksInlineScriptAndOtherServers(t *testing.T) {
	other := start(t, gitserver.Config{})
	b := start(t, gitserver.Config{}).visit()
	b.open("/-/sign-in")
	eval[bool](b, `(document.body.append(
		Object.assign(document.createElement("script"), {textContent: "window.ran = true"}),
		Object.assign(new Image(), {src: %s})), true)`, literal(other.URL+"/healthz"))
	var noted string
	testbed.Eventually(t, "the browser reports both", func() bool {
		noted += strings.Join(b.faults(), "\n")
		return strings.Contains(noted, "script-src") && strings.Contains(noted, "img-src")
	})
	if eval[bool](b, "window.ran === true") {
		t.Error("an inline script ran")
	}
	b.open("/-/sign-in")
	b.faults()
}
