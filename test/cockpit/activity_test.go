package cockpit

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// gitPush adds a file to the shelf with git itself.
func (s *server) gitPush(token string, author gitshelf.Person, subject, path string) {
	s.t.Helper()
	dir := s.t.TempDir()
	git := func(args ...string) {
		s.t.Helper()
		command := exec.Command("git", append([]string{"-c", "user.name=" + author.Name, "-c", "user.email=" + author.Email}, args...)...)
		command.Dir, command.Env = dir, []string{
			"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + filepath.Join(s.t.TempDir(), "config"),
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Bearer " + token,
		}
		if output, err := command.CombinedOutput(); err != nil {
			s.t.Fatalf("git %s: %v\n%s", args[0], err, output)
		}
	}
	git("clone", s.CloneURL(project), ".")
	expect.NoError(s.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o700))
	expect.NoError(s.t, os.WriteFile(filepath.Join(dir, path), []byte("# "+subject+"\n"), 0o600))
	git("add", "--all")
	git("commit", "--message", subject)
	git("push")
}

func TestTimeline_showsAPushAsItLands(t *testing.T) {
	s := start(t, gitserver.Config{})
	b := s.signIn(testbed.AdminToken)
	b.open(home + "/timeline?type=push")
	b.wantText("No event matches")
	b.waitText("Live")
	token := s.agent(people[0], "fix-login", "coder")
	s.gitPush(token, personNamed(people[0]), hostile, "memory/"+hostile+".md")
	b.waitText(people[0] + " pushed 1 commit to main")
	b.wantText(hostile, "memory/"+hostile+".md", "fix-login", "1 event in the last")
	s.write(token, "A second one", "index/b.md", "# B\n")
	b.waitText("A second one")
	if b.count(".event") != 2 || b.count(".hostile, #no-events") != 0 || !strings.Contains(b.text(".event:first-child"), "A second one") {
		t.Errorf("the timeline shows %s", b.text("main"))
	}
	for _, page := range []string{"/timeline", "/lessons", "/demands/fix-login", "/demands/fix-login/revert"} {
		b.open(home + page)
		b.wantText(hostile)
	}

	b.open(home + "/timeline")
	b.waitText("Live")
	eval[bool](b, `fetch("/-/sign-out", {method: "POST", redirect: "manual"}).then(() => true)`)
	s.write(token, "After the session", "index/c.md", "# C\n")
	b.waitText("Signed out")
	if strings.Contains(b.text("main"), "After the session") {
		t.Error("an event outlived the session")
	}
}

// A browser opens six connections to a server. Copies of the script stand in for
// tabs: they share the connections and the lock as tabs do, and all stay visible.
func TestTimeline_leavesConnectionsForOtherTabs(t *testing.T) {
	s := start(t, gitserver.Config{})
	b := s.signIn(testbed.AdminToken)
	b.open(home + "/timeline")
	b.waitText("Live")
	eval[bool](b, `(() => {
		const send = fetch, script = document.querySelector("script[src*=timeline]").src;
		Object.assign(window, {asked: 0, waiting: 0, mostWaiting: 0});
		window.fetch = (url, options) => {
			const waits = Number(url.searchParams.has("wait"));
			asked++;
			mostWaiting = Math.max(mostWaiting, waiting += waits);
			return send(url, options).finally(() => waiting -= waits);
		};
		return Promise.all([1, 2, 3, 4, 5, 6, 7, 8].map((n) => import(script + "?" + n))).then(() => true);
	})()`)
	testbed.Eventually(t, "the copies have been answered", func() bool { return eval[int](b, "asked") > 8 })
	if most := eval[int](b, "mostWaiting"); most > 1 {
		t.Errorf("%d requests waited at once", most)
	}
}

// conflict has an agent's commit clash with one that landed after base, and
// returns the item's page. Its files are given as path and content in turn.
func (s *server) conflict(token, base string, files ...string) string {
	s.t.Helper()
	request := gitshelf.CommitRequest{Message: "Reword the rules", Base: base}
	for i := 0; i+1 < len(files); i += 2 {
		request.Files = append(request.Files, gitshelf.FileEdit{Path: files[i], Content: []byte(files[i+1]), Delete: files[i+1] == ""})
	}
	if _, err := s.Client(token).Commit(s.t.Context(), project, request); !errors.Is(err, gitshelf.ErrConflict) {
		s.t.Fatalf("want a conflict, got %v", err)
	}
	events := s.Events(project, gitshelf.EventAttentionRaised)
	return home + "/attention/" + events[len(events)-1].Attention.ID
}

func TestConflict_isResolvedInThePage(t *testing.T) {
	s := start(t, gitserver.Config{ConflictGrace: time.Millisecond})
	const path = "index/" + hostile + ".md"
	base := s.write(testbed.AdminToken, "Base", path, "base\n").After
	s.write(testbed.AdminToken, "Main", path, "</textarea>"+hostile+"\n")
	s.conflict(s.agent(people[0], "fix-login", "coder"), base, path, "pushed\n")
	testbed.Eventually(t, "the item opens", func() bool { return len(s.Events(project, gitshelf.EventAttentionOpened)) > 0 })

	b := s.signIn(s.person(people[1], project, gitshelf.AccessWrite))
	b.open("/-/attention")
	b.follow("#items .title")
	b.wantText(path, "</textarea>"+hostile, "pushed")
	b.click("[value=edit]")
	b.fill("textarea", "\nboth\nsides\n")
	s.write(testbed.AdminToken, "Meanwhile", path, "newer\n")
	b.followTo(http.StatusConflict, "#resolve .primary")
	b.wantText("in the meantime", "newer")
	b.follow("#resolve .primary")
	b.wantText("The conflict is resolved", "Nothing needs a person")
	file := expect.Value(s.API.ReadFile(t.Context(), project, "", path))(t)
	defer func() { _ = file.Close() }()
	if got := string(expect.Value(io.ReadAll(file))(t)); got != "\nboth\nsides\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestConflict_keepsBothSidesAndSaysWhatHadLanded(t *testing.T) {
	s := start(t, gitserver.Config{})
	const lessons, undone, plan = "memory/lessons.md", "memory/retries.md", "demand/fix-login/plan.md"
	s.write(testbed.AdminToken, "Base", lessons, "# Lessons\nNone yet.\n")
	agent := s.Clone(project, s.agent(people[0], "fix-login", "coder"))
	agent.Git("config", "author.email", personNamed(people[0]).Email)
	s.write(testbed.AdminToken, "Main", lessons, "# Lessons\n- Pin the browser.\n", undone, "# Retry five times\n")
	agent.Write(lessons, "# Lessons\n- Wait for the cookie.\n")
	agent.Write(undone, "# Retry every failed login\n")
	agent.Write(plan, "# Plan\n")
	if output, err := agent.Command("gitshelf-sandbox", "sync", "-m", "Learn").CombinedOutput(); err != nil {
		t.Fatalf("sync: %v\n%s", err, output)
	}
	s.write(testbed.AdminToken, "Try it", undone, "# Retry every failed login\n")
	s.write(testbed.AdminToken, "Undo it", undone, "# Retry five times\n")

	b := s.signIn(s.person(people[1], project, gitshelf.AccessWrite))
	b.open("/-/attention")
	b.follow("#items .title")
	b.wantText("What had landed before it", plan, "has undone it since")
	b.click(".dispute:first-of-type [value=both]")
	b.click(".dispute:last-of-type [value=main]")
	b.shoot("conflict-landed")
	b.follow("#resolve .primary")
	b.open(home + "/lessons")
	b.wantText("resolved by")
	b.shoot("lessons-resolved")
	file := expect.Value(s.API.ReadFile(t.Context(), project, "", lessons))(t)
	defer func() { _ = file.Close() }()
	if got := string(expect.Value(io.ReadAll(file))(t)); got != "# Lessons\n- Pin the browser.\n- Wait for the cookie.\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestScreenshots_activity(t *testing.T) {
	needScreenshots(t)
	s := bigShelf(t)
	base := s.write(s.Owner, "Write down how we release", "index/releases.md", reviewRules, "index/on-call.md", "# On call\n\nAsk in the channel.\n").After
	s.write(s.Writer, "Tighten the rules", "index/releases.md", strings.Replace(reviewRules, "| 1 | 4 hours", "| 2 | 4 hours", 1),
		"index/on-call.md", "# On call\n\nPage the owner first.\n")
	agent := s.agent(people[3], "SHOP-120", "reviewer")
	item := s.conflict(agent, base, "index/releases.md", strings.Replace(reviewRules, "| 1 | 4 hours", "| 1 | 2 hours", 1),
		"index/on-call.md", "", "memory/paging.md", "# Paging moved to the runbooks\n")
	note := expect.Value(s.Client(agent).RaiseAttention(t.Context(), project, "rules/reviews.md asks for two reviewers, but payments has only one owner.\nWhich holds?"))(t)
	testbed.Eventually(t, "the conflict opens", func() bool { return len(s.Events(project, gitshelf.EventAttentionOpened)) > 1 })

	branch := gitshelf.PublishedBranch{Slot: "app", URL: "https://git.example/acme/app.git", Name: "gitshelf/shop-120", Commit: base}
	pull := gitshelf.PullRequest{
		Slot: "app", Number: 7, URL: "https://git.example/acme/app/pulls/7", Title: "Ask two reviewers for payments",
		State: gitshelf.PullRequestOpen, Branch: branch.Name, Base: "main",
	}
	for _, outcome := range []gitshelf.Outcome{{Branch: &branch}, {PullRequest: &pull, Opened: true}} {
		outcome.Sandbox, outcome.Demand = "shop-120", "SHOP-120"
		expect.Value(s.Client(agent).ReportOutcome(t.Context(), project, outcome, ""))(t)
	}

	b := s.signIn(s.Owner)
	for _, page := range [][2]string{
		{"timeline", home + "/timeline"}, {"timeline-empty", home + "/timeline?person=nobody"}, {"lessons", home + "/lessons"},
		{"demands", home + "/demands"}, {"demand", home + "/demands/SHOP-120"}, {"demand-close", home + "/demands/SHOP-120/close"},
		{"demand-revert", home + "/demands/SHOP-120/revert"}, {"inbox", "/-/attention"}, {"note", home + "/attention/" + note.ID},
	} {
		b.open(page[1])
		b.shoot(page[0])
	}
	b.open(item)
	b.do(chromedp.Click(chromedp.CSS(".dispute:last-of-type [value=edit]")))
	b.shoot("conflict")
}
