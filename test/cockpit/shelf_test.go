package cockpit

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const chartWidth = 360

// chart is a PNG of rising bars. A shelf keeps it in LFS.
func chart(t *testing.T) string {
	picture := image.NewNRGBA(image.Rect(0, 0, chartWidth, 120))
	for x := range chartWidth {
		for y := 100 - x/30*8; y < 120 && x%30 < 22; y++ {
			picture.Set(x, y, color.NRGBA{R: 100, G: 112, B: 220, A: 255})
		}
	}
	var encoded bytes.Buffer
	expect.NoError(t, png.Encode(&encoded, picture))
	return encoded.String()
}

func TestShelf_readAndEdit(t *testing.T) {
	s := start(t, gitserver.Config{})
	const lesson = "\ufeff\r\n# Retries\r\n\r\nTry three times.\r\n\r\n![Load](../index/load.png)\r\n"
	s.write(s.agent(people[1], "SHOP-1", agents[1]), "Learn", "memory/retries.md", lesson, "index/load.png", chart(t),
		"memory/a.md", "# Start here\n\nSee [the lesson](retries.md#retries).\n")
	b := s.signIn(s.person(people[0], project, gitshelf.AccessWrite))
	b.open(home)
	b.follow("[aria-label=memory] li a")
	b.follow(".markdown p a")
	b.wantText("Try three times.", people[1], "SHOP-1")
	if b.text(":target") != "Retries" || eval[int](b, `document.querySelector(".markdown img").naturalWidth`) != chartWidth {
		t.Errorf("%s lacks its heading or its image", b.path())
	}

	b.follow("#edit")
	b.fill("textarea", strings.Replace(eval[string](b, `document.querySelector("textarea").value`), "three", "five", 1))
	b.follow("[value=preview]")
	b.wantText("Try five times.")
	b.follow("[value=save]")
	b.wantText("Saved", "Try five times.", people[0])
	file := expect.Value(s.Embedded.ReadFile(t.Context(), project, "", "memory/retries.md"))(t)
	defer func() { expect.NoError(t, file.Close()) }()
	if got := string(expect.Value(io.ReadAll(file))(t)); got != strings.Replace(lesson, "three", "five", 1) {
		t.Errorf("the edit left %q", got)
	}
	if asked := b.questions(); len(asked) > 0 {
		t.Errorf("saving asked %q", asked)
	}
	b.follow("#delete button")
	b.wantText("Deleted")
}

func TestShelf_hostileTextStaysInert(t *testing.T) {
	s, other := start(t, gitserver.Config{}), start(t, gitserver.Config{})
	const script = "<script>alert(1)</script>"
	name := hostile + ".md"
	s.write(testbed.AdminToken, hostile, "memory/"+name, "---\ntitle: x"+hostile+"\n---\n# Main\n\n"+script+"\n\n"+
		"</article></div></main><img src=a.svg onerror=alert(1) onload=alert(1)> <svg onload=alert(1)> [a](javascript:alert(1))\n\n"+
		"![a]("+other.URL+"/healthz) <img src="+other.URL+"/healthz> <iframe src=a.html></iframe>\n\n<table><td><a href=a.html><b>"+strings.Repeat("wide", 200),
		"memory/a.html", script, "memory/a.svg", `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">`+script+"</svg>")
	b := s.signIn(testbed.AdminToken)
	for _, page := range []string{"", "/tree/memory", "/history", "/commit/main", "/raw/memory/a.html", "/doc/memory/a.svg"} {
		b.open(home + page)
	}
	for _, page := range []string{"edit", "blame", "doc"} {
		b.open(home + "/" + page + "/memory/" + url.PathEscape(name))
		b.shoot("hostile-" + page)
	}
	b.wantText(script, hostile)
	if b.count("#main") != 1 || b.count("main .markdown td") != 1 || b.count(".markdown :is(script, svg, iframe, [href^=javascript])") > 0 {
		t.Errorf("the document left its box: %s", eval[string](b, `document.querySelector("main").innerHTML`))
	}
}

const guide = `---
title: Load at checkout
tags: [checkout, load]
---
# Load at checkout

Traffic doubles on Fridays. Run <command> first, and read [the rules](../rules/reviews.md).[^1]

![Requests by hour](load.png) ![Build status](https://example.com/badge.svg)

- [x] Measure the peak
- [ ] Add a second worker
  - and watch ` + "`queue_depth`" + `

<!-- A comment is shown, since a model reads it. -->

[^1]: Measured over four weeks.
`

func TestScreenshots_shelf(t *testing.T) {
	needScreenshots(t)
	s := bigShelf(t)
	s.write(s.agent(people[2], "SHOP-130", agents[1]), "Chart the load at checkout", "index/load.md", guide, "index/load.png", chart(t))
	forged := s.write(s.agent(people[3], "SHOP-131", agents[1]), "Give reviews more time\n\nAgreed on Monday.\n\nGitshelf-Demand: SHOP-101",
		"rules/reviews.md", strings.Replace(reviewRules, "| Payments | 1 | 4 hours", "| Payments | 2 | 8 hours", 1), "memory/reviews.md", "# Reviews take a day\n")
	s.approve(forged)
	b := s.signIn(s.Owner)
	for name, page := range map[string]string{
		"shelf": "", "folder": "/tree/index/auth", "document": "/doc/rules/reviews.md", "guide": "/doc/index/load.md", "image": "/doc/index/load.png",
		"source": "/doc/rules/reviews.md?view=source", "blame": "/blame/rules/reviews.md", "history": "/history",
		"commit": "/commit/" + forged.Pushed, "compare": "/compare?from=" + forged.Before + "&to=" + forged.After,
		"branches": "/branches", "new": "/new?in=memory",
	} {
		b.open(home + page)
		b.shoot(name)
	}
	b.open(home + "/edit/rules/secrets.md")
	b.fill("textarea", "# Secrets\n\nNo credential goes on the shelf, **ever**.\n")
	b.follow("[value=preview]")
	b.shoot("editor")
	s.write(s.Writer, "Shorten the rule", "rules/secrets.md", "# Secrets\n\nKeep them in the vault.\n")
	b.followTo(http.StatusConflict, "[value=save]")
	b.shoot("editor-conflict")
	b.fill("textarea", "# Secrets\n\nNo credential goes on the shelf. Keep them in the vault.\n")
	b.follow("[value=save]")
}

func TestScreenshots_shelfEmptyAndPlain(t *testing.T) {
	needScreenshots(t)
	s := start(t, gitserver.Config{})
	s.Create("acme/tools", gitshelf.KindPlain)
	b := s.signIn(testbed.AdminToken)
	b.open(home)
	b.shoot("shelf-empty")
	b.open("/-/p/acme/tools")
	b.shoot("plain-empty")
	expect.Value(s.API.Commit(t.Context(), "acme/tools", gitshelf.CommitRequest{Message: "Start", Files: []gitshelf.FileEdit{
		{Path: "README.md", Content: []byte(reviewRules)}, {Path: "cmd/main.go", Content: []byte("package main\n")}, {Path: "tool", Content: []byte{0}},
	}}))(t)
	b.open("/-/p/acme/tools")
	b.shoot("plain")
	b.open("/-/p/acme/tools/doc/tool")
	b.shoot("binary")
}
