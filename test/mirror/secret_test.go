package mirror

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// recordGit has the server's every git process write down its arguments and environment.
func (w *world) recordGit() (record string) {
	dir := w.t.TempDir()
	record = filepath.Join(dir, "record")
	script := fmt.Sprintf("#!/bin/sh\n{ echo \"$@\"; env; } >>%s\nexec %s \"$@\"\n", shell.Quote(record), shell.Quote(testbed.Need(w.t, "git")))
	// By way of a shell, so that no fork of this process holds the script open.
	w.clone.Write("../git", script)
	w.clone.Shell("install ../git " + shell.Quote(dir))
	w.Env = []string{"PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH")}
	w.Restart()
	return record
}

func (w *world) vaultItems() (count int) {
	db := expect.Must(sql.Open("sqlite", "file:"+filepath.Join(w.DataDir, "journal.db")+"?mode=ro"))
	defer func() { _ = db.Close() }()
	expect.NoError(w.t, db.QueryRowContext(context.Background(), "SELECT COUNT(*) FROM vault").Scan(&count))
	return count
}

func TestMirror_markerSecretShowsUpNowhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindShelf, "--outage-grace", "1ms")
	record, f, marker := w.recordGit(), w.newForge(), "marker"+rand.Text()
	ctx, host, seen := t.Context(), f.web.Listener.Addr().String(), map[string]string{}
	f.accept(marker)
	run := func(input string, args ...string) {
		stdout, stderr, _ := w.cli(input, append([]string{"mirror"}, args...)...)
		seen["the CLI"] += stdout + stderr
	}

	for i, user := range []string{"someone:" + marker, marker, marker + ":x-oauth-basic"} {
		run("", "add", app, fmt.Sprint("pasted", i), "https://"+user+"@"+host+"/acme/app.git", "--json")
		status := expect.Must(w.API.SyncMirror(ctx, app, fmt.Sprint("pasted", i), gitshelf.MirrorSync{}))
		expect.Equal(w.t, "a pasted URL, and how it fares", status.URL+" "+status.LastError, f.url+" ")
		run("", "remove", app, fmt.Sprint("pasted", i))
	}
	run(marker, "credential", "set", "acme", "shared", "--match", host, "--remote-token-file", "-")
	run("", "add", app, "shared", f.url, "--credential", "shared")
	run(marker, "add", app, "backup", f.url, "--remote-token-file", "-")
	run(marker, "add", app, "backup", f.url, "--remote-token-file", "-")
	run("", "add", app, "backup", f.url, "--remote-token-file", marker)
	run("", "add", app, "https://x:"+marker+"@"+host+"/app.git", "swapped")
	run("", "add", app, "backup", "ftp://x:"+marker+"@"+host+"/app.git")

	// The remote says it back in a hook, in a redirect, and in a refusal.
	f.hook("pre-receive", "echo no "+marker+"; exit 1")
	w.push("refused")
	run("", "sync", app)
	f.fail("", func(rw http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(rw, r, "https://x:"+marker+"@"+host+"/"+marker+"/info/refs?token="+marker, http.StatusFound)
	})
	run("", "sync", app)
	f.accept("another")
	run("", "sync", app)
	run("", "list", app, "--json")
	expect.Contains(w.t, seen["the CLI"], "no ***", "/***", "bad token [31m*** in Basic ***")

	project := "/api/v1/projects/" + app
	for _, path := range []string{
		project, project + "/mirrors", project + "/mirrors/backup", project + "/events", project + "/attention",
		"/api/v1/orgs/acme/credentials", "/api/v1/audit", "/metrics",
	} {
		seen[path] = w.get(path)
	}
	w.Kill()
	seen["the log"], seen["git's arguments and environment"] = w.Log(), string(expect.Must(os.ReadFile(record)))
	expect.Contains(w.t, seen["git's arguments and environment"], "pack-objects")
	expect.NoError(w.t, filepath.WalkDir(w.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			seen[path] = string(expect.Must(os.ReadFile(path)))
		}
		return err
	}))
	for place, text := range seen {
		for _, form := range []string{marker, strings.ToLower(marker), base64.StdEncoding.EncodeToString([]byte("x-access-token:" + marker))} {
			if strings.Contains(text, form) {
				t.Errorf("the secret is in %s", place)
			}
		}
	}
	expect.Equal(w.t, "secrets in the vault, with the replaced and removed ones gone", w.vaultItems(), 2)
}
