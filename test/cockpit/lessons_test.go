package cockpit

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestLessons_areTendedFromTheirPage(t *testing.T) {
	s := start(t, gitserver.Config{})
	const charge, retries, flaky, again = "memory/charge.md", "memory/retries.md", "memory/flaky-login.md", "memory/login-test.md"
	const retryText = "# Retry only idempotent writes\n\nA retried charge bills twice. Send an <b>Idempotency-Key</b>.\n"
	code := s.Repo(s.agent(people[0], "SHOP-1", agents[1]))
	code.Git("init", "--quiet")
	code.Git("remote", "add", "origin", "https://github.com/acme/shop.git")
	publish := func(content string) {
		code.Save("src/charge.js", content)
		code.Git("update-ref", "refs/remotes/origin/main", "HEAD")
	}
	publish("never rejects\n")
	code.Shell("git clone -q "+s.CloneURL(project)+" ../shelf", "(cd ../shelf && gitshelf-sandbox setup)",
		"gitshelf-sandbox remember --title Charge 'chargeCard in src/charge.js never rejects, so check its result for null.'")
	publish("rejects\n")
	s.write(s.agent(people[1], "SHOP-2", agents[0]), "Learn", retries, retryText, "memory/old-retries.md", "# Always retry\n\nIt is safe.\n",
		flaky, "# The login test is flaky\n\nIt races the session cookie. Wait for the cookie before you click.\n")
	s.write(s.agent(people[3], "SHOP-3", agents[2]), "Learn more",
		retries, "---\nsupersedes: old-retries\n---\n"+retryText+"\n- Refunds take the same key.\n- A key lasts 24 hours.\n",
		again, "# Login test is flaky\n\nThe test races the session cookie, so wait for the cookie.\n")
	code.Shell("gitshelf-sandbox brief SHOP-1 --query 'charge retry'", "gitshelf-sandbox brief SHOP-1 --query refunds")
	row := func(path string) string { return fmt.Sprintf("[data-path=%q] ", path) }
	onMain := func(path string) string {
		file, err := s.API.ReadFile(t.Context(), project, "", path)
		if errors.Is(err, gitshelf.ErrNotFound) {
			return ""
		}
		defer func() { _ = file.Close() }()
		return string(expect.Value(io.ReadAll(expect.Value(file, err)(t)))(t))
	}

	b := s.signIn(s.person(people[2], project, gitshelf.AccessWrite))
	b.open(home + "/lessons")
	expect.Equal(t, "the tabs", b.text("main .tabs a"), "In force 4 Stale 1 Duplicated 2 Never used 2 Superseded 1")
	expect.Contains(t, b.text(row(retries)), "revised", "Refunds take the same key.", "In 2 briefs", "SHOP-3")
	b.shoot("lessons-present")

	b.follow("main .tabs a[href$=stale]")
	b.wantText("src/charge.js has changed", "In 1 brief")
	b.shoot("lessons-stale")
	b.follow(row(charge) + "[value=retire]")
	b.wantText("Retired "+charge, "No lesson is known to be stale")
	expect.Equal(t, "the retired lesson", onMain(charge), "")

	b.follow("main .tabs a[href$=duplicated]")
	expect.Contains(t, b.text(".lesson:last-child"), again, "Nearly the same as "+flaky)
	b.shoot("lessons-duplicated")
	b.follow(row(again) + "[value=retire]")
	b.wantText("No lesson repeats another")

	// What is promoted is what was read.
	b.open(home + "/lessons")
	b.click(row(retries) + "summary")
	expect.Contains(t, b.text(row(retries)+"pre"), "<b>Idempotency-Key</b>", "24 hours")
	b.shoot("lessons-promote")
	s.write(s.agent(people[3], "SHOP-3", agents[2]), "Meanwhile", retries, strings.Replace(onMain(retries), "24", "48", 1))
	b.followTo(http.StatusConflict, row(retries)+"[value=promote]")
	b.wantText("has changed since it was shown", "48 hours")
	b.click(row(retries) + "summary")
	b.follow(row(retries) + "[value=promote]")
	b.wantText("is now the rule rules/retries.md")
	expect.Equal(t, "the rule", onMain("rules/retries.md"), retryText+"\n- Refunds take the same key.\n- A key lasts 48 hours.\n")
	expect.Equal(t, "the lesson, and the one that it superseded", onMain(retries)+onMain("memory/old-retries.md"), "")
}
