package cockpit

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var (
	screenshotDir = flag.String("screenshots", "", "write pictures of the pages to this `folder`")
	onlyLooks     = flag.String("looks", "wide-light,wide-dark,narrow-light,narrow-dark", "which pictures to take")
)

type screen struct {
	name          string
	width, height int64
}

var wide, narrow = screen{"wide", 1280, 800}, screen{"narrow", 390, 844}

// shoot checks that the page fits a phone and a desk. With -screenshots it also
// writes NAME-wide-light.png and the other looks, each up to two screens long.
func (b *tab) shoot(name string) {
	b.t.Helper()
	for _, s := range []screen{narrow, wide} {
		b.do(chromedp.EmulateViewport(s.width, s.height))
		if width := eval[int64](b, "document.documentElement.scrollWidth"); width > s.width {
			b.t.Errorf("%s is %d pixels wide on a screen of %d", name, width, s.width)
		}
		for _, scheme := range []string{"dark", "light"} {
			if look := s.name + "-" + scheme; *screenshotDir != "" && strings.Contains(*onlyLooks, look) {
				b.capture(name+"-"+look+".png", s, scheme)
			}
		}
	}
}

func (b *tab) capture(file string, s screen, scheme string) {
	b.t.Helper()
	expect.Value(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}))(b.t)
	b.do(chromedp.EmulateViewport(s.width, min(eval[int64](b, "document.documentElement.scrollHeight"), 2*s.height)))
	expect.NoError(b.t, os.MkdirAll(*screenshotDir, 0o755))
	expect.NoError(b.t, os.WriteFile(filepath.Join(*screenshotDir, file), run(b, "take a picture", chromedp.CaptureScreenshot()), 0o644))
	b.do(chromedp.EmulateViewport(s.width, s.height))
}

// needScreenshots keeps a tour of pages out of a run that wants no pictures.
func needScreenshots(t *testing.T) {
	t.Helper()
	if *screenshotDir == "" {
		testbed.Slow(t)
	}
}
