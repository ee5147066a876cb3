package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/gitshelf/gitshelf"
)

func (c capped) lfsObject(content string) string {
	return c.git(fmt.Sprintf("/info/lfs/objects/%x/%d", sha256.Sum256([]byte(content)), len(content)))
}

func (c capped) lfsBatch(count, size int) error {
	entry := `{"oid": "` + strings.Repeat("a", 64) + `", "size": 1}`
	return c.submit(c.git("/info/lfs/objects/batch"), padded(`{"operation": "download", "objects": [`+strings.Repeat(entry+",", count-1)+entry+"]}", size))
}

var otherLimits = []limit{
	{name: "an LFS object", most: lfsSize, says: "--max-lfs-size", try: func(c capped, size int) error {
		return failed(send(c.request(http.MethodPut, c.lfsObject(xs(size)), xs(size))))
	}},
	{name: "an LFS batch", most: 1000, says: "1000 objects", try: func(c capped, count int) error { return c.lfsBatch(count, 100*count) }},
	{name: "bytes of an LFS batch", most: 1 << 20, says: "1048576 bytes", try: func(c capped, size int) error { return c.lfsBatch(1, size) }},
	{name: "a quota", most: 1 << 10, says: "its quota", try: func(c capped, size int) error {
		used := must(c.API.Usage(c.t.Context(), c.name))(c.t).Total()
		must(c.API.SetQuota(c.t.Context(), c.name, gitshelf.Quota(used+1<<10)))(c.t)
		return failed(send(c.request(http.MethodPut, c.lfsObject(xs(size)), xs(size))))
	}},
	{name: "a folder through the API", kind: plain, most: 2048, says: "over 8.0 MiB", try: func(c capped, count int) error {
		c, p := c.fresh(c.t, plain), new(rawPack)
		must(0, c.push(p, p.folder(count, 1998, p.blob(""))))(c.t) // 4 KiB each
		return failed(c.get(c.api("/tree")))
	}},
	{name: "a cockpit form", most: 16 << 20, says: "over 16 MiB", try: func(c capped, size int) error {
		const fields = "path=memory/a.md&content=a&more="
		return c.submit(c.cockpit("/new"), fields+xs(size-len(fields)))
	}},
	{name: "the sign-in form", most: 64 << 10, says: "over 64 KiB", overOnly: true, try: func(c capped, size int) error {
		return c.submit("/-/sign-in", xs(size))
	}},
	{name: "the editor", most: 1 << 20, says: "over 1 MiB", try: func(c capped, size int) error {
		return c.submit(c.cockpit("/new"), "path=memory/a.md&content="+xs(size))
	}},
}

// shows pushes a file, and returns a page of the cockpit about it.
func (c capped) shows(view, content string) string {
	c, p := c.fresh(c.t, plain), new(rawPack)
	must(0, c.push(p, p.at("a.md", p.blob(content))))(c.t)
	return must(c.get(c.cockpit("/" + view + "/a.md")))(c.t)
}

// noticeAbove checks that a page has a notice above most bytes of a line, and not at them.
func noticeAbove(view, line string, most int, notice string) func(capped) {
	return func(c capped) {
		text := strings.Repeat(line, most/len(line))
		equal(c.t, "the notice at the limit", strings.Contains(c.shows(view, text), notice), false)
		equal(c.t, "the notice above it", strings.Contains(c.shows(view, text+"x"), notice), true)
	}
}

// cuts are the limits that shorten an answer, or refuse without the server's words.
var cuts = map[string]func(c capped){
	"a page, and an event's commits": func(c capped) {
		c, p := c.fresh(c.t, plain), new(rawPack)
		root := smallRoot(p)
		tip := p.commit(root, "First")
		for range 1000 {
			tip = p.commit(root, "Next", tip)
		}
		must(0, c.pushCommit(p, tip))(c.t)
		page := must(c.API.History(c.t.Context(), c.name, gitshelf.HistoryQuery{Limit: 1001}))(c.t)
		equal(c.t, "the page", fmt.Sprint(len(page.Commits), page.Next != ""), "1000 true")
		equal(c.t, "the event", fmt.Sprint(len(c.lastPush().Commits), c.lastPush().Truncated), "1000 true")
	},
	"search": func(c capped) {
		p := new(rawPack)
		hit, long := p.blob("okapi"), p.blob("first "+strings.Repeat(" ", 1<<20-6)+"beyond")
		must(0, c.push(p, p.at("memory", p.tree(102, func(i int) (string, item) {
			if i == 101 {
				return "long.md", long
			}
			return fmt.Sprintf("%03d.md", i), hit
		}))))(c.t)
		for query, hits := range map[string]int{"okapi": 100, "first": 1, "beyond": 0, strings.Join(numbered("w", 63), " ") + " first": 1, strings.Join(numbered("w", 64), " ") + " first": 0} {
			found := must(c.API.Search(c.t.Context(), c.name, gitshelf.SearchQuery{Text: query, Limit: 101}))(c.t)
			equal(c.t, "the hits of "+query, len(found.Hits), hits)
		}
	},
	"a diff, and an event's paths": func(c capped) {
		c, p := c.fresh(c.t, plain), new(rawPack)
		must(0, c.push(p, p.folder(2049, 2016, p.blob(""))))(c.t) // 2 KiB each
		diff := must(c.API.Diff(c.t.Context(), c.name, gitshelf.DiffQuery{}))(c.t)
		equal(c.t, "the diff", fmt.Sprint(len(diff.Paths), len(diff.Patch) <= 2<<20, diff.Truncated), "2048 true true")
		equal(c.t, "the event", fmt.Sprint(len(c.lastPush().Paths), c.lastPush().Truncated), "2048 true")
	},
	"a file in a diff": func(c capped) {
		c, p := c.fresh(c.t, plain), new(rawPack)
		must(0, c.push(p, p.at("a", p.blob(strings.Repeat("\n", 2<<20+1)))))(c.t)
		contains(c.t, must(c.API.Diff(c.t.Context(), c.name, gitshelf.DiffQuery{}))(c.t).Patch, "Binary files")
	},
	"a shown file":      noticeAbove("blame", xs(127)+"\n", 8<<20, "Too large to show"),
	"rendered Markdown": noticeAbove("doc", xs(1023)+"\n", 512<<10, "too long to render"),
	"blame":             noticeAbove("blame", "\n", 10_000, "too many lines"),
	"request headers": func(c capped) {
		must(c.get("/healthz?" + xs(127<<10)))(c.t)
		contains(c.t, fmt.Sprint(failed(c.get("/healthz?"+xs(137<<10)))), "431 Request Header Fields Too Large")
	},
}
