package catalog

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestIsNearCopy(t *testing.T) {
	const original = "# The login test is flaky\n\nIt races the session cookie. Wait for the cookie before you click.\n"
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{original, "---\nsupersedes: other\n---\nLOGIN TESTS are flaky: they raced the session cookies. Wait before clicking.", true},
		{original, "# The payment test is flaky\n\nIt depends on the time zone. Freeze the clock before you click.\n", false},
		{"登录测试不稳定，因为会话还没有建立。点击之前先等待。", "登录测试不稳定，因为会话还没有建立，所以点击之前先等待", true},
		{"登录测试不稳定，因为会话还没有建立。", "支付测试依赖时区，先冻结时钟。", false},
		{"Cause 1", "cause 1.", true},
		{"Use port 1", "Use port 1 or 2", false},
		{"", "", false},
	} {
		a, b := Parse("a", c.a), Parse("b", c.b)
		expect.Equal(t, c.b, [2]bool{a.IsNearCopy(b), b.IsNearCopy(a)}, [2]bool{c.want, c.want})
	}
}

func TestOverlap_signatureRulesOutNoMatch(t *testing.T) {
	random, matches := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		var ours, theirs strings.Builder
		for i := range 1 + random.IntN(300) {
			for _, text := range []*strings.Builder{&ours, &theirs} {
				if random.Float64() < 0.75 {
					fmt.Fprintf(text, "w%d ", i)
				}
			}
		}
		a, b := wordsOf(ours.String()), wordsOf(theirs.String())
		shared := a.shared(&b)
		want := shared > 0 && float64(shared)/float64(len(a.hashes)+len(b.hashes)-shared) >= nearCopy
		if expect.Equal(t, ours.String(), a.overlap(&b, nearCopy) > 0, want); want {
			matches++
		}
	}
	expect.Equal(t, "both outcomes were tried", matches > 100 && matches < 400, true)
}
