package cockpit

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const formatted = `<div align="center"><h1 id="main">Limits</h1></div>

> [!WARNING]
> These are **hard** limits.

> [!TIP]
> See [the old ones](#V1.2), [the keys](#keys) or [the code](long.txt#L1500).

<table>
<tr><th rowspan="2">Plan</th><th colspan="2" align="center">Requests</th><th rowspan="2" id="price">Price</th></tr>
<tr><th>Read</th><th>Write</th></tr>
<tr><td>Free</td><td colspan="2">none</td><td align="right" id="zero">0</td></tr>
</table>

<img src="load.png" width="1800" height="600"> <img src="load.png" width="50%" height="300"> <img src="load.png" height="40">

<a name="v1.2"></a>The old limits.

<p id="keys">The keys.</p>
`

func TestRendering_keepsLayoutAnchorsAndAlerts(t *testing.T) {
	s := start(t, gitserver.Config{})
	s.write(testbed.AdminToken, "Write", "index/limits.md", formatted, "index/load.png", chart(t))
	b := s.signIn(testbed.AdminToken)
	b.open(home + "/doc/index/limits.md")
	b.shoot("rendering")
	left := func(id string) float64 {
		return eval[float64](b, `document.getElementById("user-content-%s").getBoundingClientRect().left`, id)
	}
	expect.Equal(t, "the price's column", left("zero"), left("price"))
	expect.Contains(t, eval[string](b, `getComputedStyle(document.querySelector(".markdown h1")).textAlign`), "center")
	expect.Contains(t, eval[string](b, `getComputedStyle(document.getElementById("user-content-zero")).textAlign`), "right")
	expect.Equal(t, "the pictures' shapes",
		eval[string](b, `[...document.querySelectorAll(".markdown img")].map(i => (i.width / i.height).toFixed(1)).join()`), "3.0,3.0,3.0")
	expect.Equal(t, "the alert", b.text(".md-warning"), "Warning These are hard limits.")

	expect.Equal(t, "the page's own ids", eval[string](b, `[...document.querySelectorAll("#main, #keys")].map(e => e.className).join()`), "page,keys")
	b.click(".md-tip a:nth-of-type(1)")
	expect.Equal(t, "a name's target", b.text("p:has(> :target)"), "The old limits.")
	b.click(".md-tip a:nth-of-type(2)")
	expect.Equal(t, "an id's target", b.text(":target"), "The keys.")
	b.open(home)
	b.open(home + "/doc/index/limits.md#Price")
	b.waitFor("th:target")
}

// waitFor waits for an element, also across a script's navigation.
func (b *tab) waitFor(selector string) {
	b.t.Helper()
	testbed.Eventually(b.t, "the page has "+selector, func() bool {
		// While one page replaces another, there is none to ask.
		found, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("!!document.querySelector("+string(literal(selector))+")"))
		return err == nil && found
	})
}

func TestRendering_aLinesAnchorOpensItsPage(t *testing.T) {
	s := start(t, gitserver.Config{})
	long := strings.Repeat("line\n", 2100)
	s.write(testbed.AdminToken, "Write", "index/long.txt", long, "index/long.md", long, "index/a.md", "[The code](long.txt#L1500)\n")
	b := s.signIn(testbed.AdminToken)
	b.open(home + "/doc/index/a.md")
	b.follow(".markdown a")
	b.need("#L1500:target")
	for _, page := range []string{"/doc/index/long.txt", "/doc/index/long.md", "/blame/index/long.txt"} {
		eval[string](b, "location.href = %s", literal(s.URL+home+page+"#L2050-L2052"))
		b.waitFor("#L2052.picked")
		if b.count(".picked") != 3 || !eval[bool](b, `(top => top >= 0 && top < innerHeight)(L2050.getBoundingClientRect().top)`) {
			t.Errorf("%s does not show its lines", b.path())
		}
		eval[string](b, `location.hash = "#L7"`)
		b.waitFor("#L7:target")
	}
}
