package engine

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/workqueue"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestEngine_awaitTurn(t *testing.T) {
	e := New(Config{Now: time.Now, Pace: map[string]time.Duration{"Git.Example": time.Minute, "free.ghe.com": 0}})
	for _, test := range []struct {
		url         string
		quiet, wait time.Duration
	}{
		{"https://github.com/acme/app.git", 3 * time.Second, 7 * time.Second},
		{"git@GitHub.com:acme/app.git", 0, githubPace},
		{"ssh://git@ssh.github.com:443/acme/app.git", 0, githubPace},
		{"https://acme.ghe.com/acme/app.git", -time.Hour, githubPace},
		{"https://github.com/acme/app.git", githubPace, 0},
		{"https://free.ghe.com/acme/app.git", 0, 0},
		{"https://git.example:8443/acme/app.git", 0, time.Minute},
		{"https://notgithub.com/acme/app.git", 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var m journal.Mirror
			m.URL = test.url
			began := time.Now()
			expect.NoError(t, e.awaitTurn(t.Context(), m, began.Add(-test.quiet)))
			expect.Equal(t, "the wait for "+test.url, time.Since(began), test.wait)
		})
	}
}

func TestTry_unfinished_waitsAMinuteAfterALimitWithoutATime(t *testing.T) {
	limited := &try{Engine: New(Config{RetryDelay: time.Second}), limited: true}
	expect.Equal(t, "the error", limited.unfinished(), workqueue.After(time.Minute, errUnfinished))
}
