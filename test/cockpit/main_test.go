// Package cockpit tests the cockpit in Chromium. To look at every page:
//
//	go test ./test/cockpit -run Screenshots -screenshots /tmp/shots
package cockpit

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// atExit ends what the tests share, last first.
var atExit []func()

func TestMain(m *testing.M) { testbed.Main(suite{m}) }

type suite struct{ *testing.M }

func (s suite) Run() int {
	status := s.M.Run()
	for _, end := range slices.Backward(atExit) {
		end()
	}
	return status
}

var startBrowser = sync.OnceValues(func() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.IgnoreCertErrors,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		// Whatever a page asks for, only the tests' own servers can be reached.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium has none for root.
	)
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	browser, _ := chromedp.NewContext(allocator)
	atExit = append(atExit, release, func() { _ = chromedp.Cancel(browser) })
	if err := chromedp.Do(browser); err != nil {
		return nil, fmt.Errorf("start chromium: %w", err)
	}
	return browser, nil
})

// browser is the one Chromium of all tests.
func browser(t testing.TB) context.Context {
	t.Helper()
	testbed.Need(t, "chromium")
	return expect.Value(startBrowser())(t)
}
