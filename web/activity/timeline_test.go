package activity_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

var seqPattern = regexp.MustCompile(`data-seq="(\d+)"`)

func seqsIn(html string) (seqs []int) {
	for _, match := range seqPattern.FindAllStringSubmatch(html, -1) {
		seq, _ := strconv.Atoi(match[1])
		seqs = append(seqs, seq)
	}
	return seqs
}

func falling(from, to int) (seqs []int) {
	for seq := from; seq >= to; seq-- {
		seqs = append(seqs, seq)
	}
	return seqs
}

func (f fixture) grant(tokens int) {
	for range tokens {
		f.agent("busy", "Ada")
	}
}

func TestTimeline_filters(t *testing.T) {
	f := start(t)
	f.commit(f.agent("one", "Ada"), "Note the rule", "memory/a.md", "# A\n")
	f.commit(f.agent("two", "Grace"), webtest.Hostile, "index/"+webtest.Hostile+".md", "# B\n")
	f.admin.Get(f.URL.Timeline(project)).Want(http.StatusOK).WantText(
		"Ada pushed 1 commit to main one Note the rule memory/a.md", "The admin granted a write token for Grace", webtest.Hostile, "6 events in the last")
	for query, want := range map[string][]int{
		"":                                  falling(6, 1),
		"demand=ONE":                        {4, 3, 2},
		"person=grace@example.com":          {6, 5},
		"path=/memory/":                     {4, 3},
		"type=push":                         {6, 3},
		"type=token.created&person=Ada":     {2},
		"type=push&path=index&demand=two":   {6},
		"type=%00%ff&path=%ff&demand=%22%3": nil,
	} {
		if got := seqsIn(f.admin.Get(f.URL.Timeline(project) + "?" + query).Want(http.StatusOK).Body); !slices.Equal(got, want) {
			t.Errorf("%q shows %v, want %v", query, got, want)
		}
	}
	f.admin.Get(f.URL.With(f.URL.Timeline(project), "person", webtest.Hostile)).Want(http.StatusOK).WantText("No event matches", "gitshelf events acme/app")
	f.admin.Get(f.URL.Timeline(project) + "?after=x").Want(http.StatusBadRequest)
}

func TestTimeline_pagesHoldStillWhileEventsArrive(t *testing.T) {
	f := start(t)
	f.grant(59)
	first := f.admin.Get(f.URL.Timeline(project))
	f.grant(1)
	second := f.admin.Get(first.Find("[rel=next]").AttrOr("href", "")).Want(http.StatusOK)
	if got := seqsIn(first.Body + second.Body); !slices.Equal(got, falling(60, 1)) {
		t.Errorf("the pages show %v", got)
	}
	f.wantCount(second, "[rel=next], [data-live]", 0)
}

type update struct {
	Through                  int
	Rows, Chart              string
	More, Replaced, Stopping bool
}

func (f fixture) live(after int, pairs ...string) string {
	return f.URL.With(f.admin.Get(f.URL.Timeline(project)).Find("#events").AttrOr("data-live", ""), append(pairs, "after", strconv.Itoa(after))...)
}

func (f fixture) decode(page *webtest.Page) (next update) {
	f.t.Helper()
	f.ok(json.Unmarshal([]byte(page.Want(http.StatusOK).Body), &next))
	return next
}

func TestLive_resumesWithoutGapOrRepeat(t *testing.T) {
	f := start(t)
	f.grant(59)
	var got []int
	for next := (update{Through: 3, More: true}); next.More; got = append(seqsIn(next.Rows), got...) {
		next = f.decode(f.admin.Get(f.live(next.Through)))
	}
	if !slices.Equal(got, falling(60, 4)) {
		t.Errorf("the updates hold %v", got)
	}
	if next := f.decode(f.admin.Get(f.live(3, "type", "push"))); next != (update{Through: 60}) {
		t.Errorf("with a filter that nothing passes: %+v", next)
	}
	if !f.decode(f.admin.Get(f.live(61))).Replaced || !f.decode(f.admin.Get(f.live(3, "epoch", "7"))).Replaced {
		t.Error("a page of another history is not told so")
	}
}

// waitFor starts a request that waits after the newest event, does something, and returns the answer.
func (f fixture) waitFor(visitor *webtest.Visitor, do func()) *webtest.Page {
	now, err := f.Project(f.t.Context(), project)
	f.ok(err)
	link, answer := f.live(int(now.Seq), "wait", "1"), make(chan *webtest.Page, 1)
	go func() {
		defer close(answer)
		answer <- visitor.Get(link)
	}()
	do()
	return <-answer
}

func TestLive_endsWithAnEventTheSessionOrTheDrain(t *testing.T) {
	f := start(t)
	ada := f.member("Ada", gitshelf.AccessRead)
	next := f.decode(f.waitFor(ada, func() { f.Write("rules/a.md", "# A\n") }))
	if !strings.Contains(next.Rows, "rules/a.md") || !strings.Contains(next.Chart, "3 events") {
		t.Errorf("after a push: %+v", next)
	}
	page := f.waitFor(ada, func() {
		ada.Post(f.URL.SignOut())
		f.Write("rules/b.md", "# B\n")
	})
	if !strings.HasPrefix(page.Link, f.URL.SignIn()) {
		t.Errorf("after signing out: %s", page.Body)
	}
	if next := f.decode(f.waitFor(f.admin, f.Drain)); !next.Stopping {
		t.Errorf("after the drain: %+v", next)
	}
}
