package publish_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// newToken has the form of a GitHub token.
func newToken() string { return "ghp_aZ3" + strings.ToLower(rand.Text()[:16]) + rand.Text()[:17] }

// leaks pushes, which must be refused without the secret being printed.
func (w *world) leaks(secret, want string) (fix string) {
	w.t.Helper()
	fix = w.refused(w.Slot, gitshelf.ErrRefused, want)
	if _, err := publish.Publish(w.t.Context(), w.job, w.Slot); strings.Contains(err.Error(), secret) {
		w.t.Errorf("the secret is in: %v", err)
	}
	return fix
}

func (w *world) upstreamLacks(secret string) {
	w.t.Helper()
	if strings.Contains(w.repo.Git("cat-file", "--batch-all-objects", "--batch"), secret) {
		w.t.Error("upstream has the secret")
	}
}

func TestPublish_refusesAKey(t *testing.T) {
	inEachMode(t, []mode{plain, signed}, func(w *world) {
		key := forgetest.NewKey(w.t).Private
		w.Run(`save a 1`)
		w.advances()
		w.Run(`save b 2; cp ` + shell.Quote(w.file("key", key)) + ` "it's a [key]*"; git add .; save c 3; save d 4`)
		line := strings.Split(string(key), "\n")[3]
		w.mend(w.leaks(line, `"it's a [key]*" line 1 has a private key`))
		w.upstreamLacks(line)
		w.expect("upstream's files", w.repo.Git("ls-tree", "--name-only", branch), "README.md\na\nb\nc\nd")
		w.expect("the key on disk", w.Run(`cat it*`), strings.TrimSpace(string(key)))
		if !w.job.Squash {
			w.expect("history", w.log("%s"), "Write 1\nWrite 2\nWrite 4")
		}
	})
}

func TestPublish_refusesACredentialThatALaterCommitDeletes(t *testing.T) {
	inEachMode(t, nil, func(w *world) {
		token := newToken()
		w.Run(`echo ` + token + ` >env; git add env; git commit -qm Configure; git rm -q env; save a 1`)
		if w.job.Squash { // The commit that holds it is not published.
			w.advances()
		} else {
			w.mend(w.leaks(token, `"env" line 1 has a GitHub token`))
		}
		w.upstreamLacks(token)
	})
}

func TestPublish_refusesACredentialInAMessage(t *testing.T) {
	inEachMode(t, []mode{squashed}, func(w *world) {
		token := newToken()
		w.Run(`save a 1; git commit -q --amend -m Subject -m 'Tried with ` + token + `'`)
		w.mend(w.leaks(token, "line 3 of the message of"))
		if w.job.Squash {
			w.Run(`save a 2`)
			w.job.Message = "Use " + token
			w.leaks(token, "line 1 of the message")
		}
		w.upstreamLacks(token)
	})
}

func TestPublish_credentialFixKeepsWhatWasMerged(t *testing.T) {
	inEachMode(t, nil, func(w *world) {
		token := newToken()
		w.Run(`save a 1`)
		w.advances()
		theirs, main := w.repo.Commit(branch, forgetest.Files{"theirs": "1"}), w.repo.Commit("main", forgetest.Files{"m": "1"})
		w.fetch()
		w.Run(`git merge -q --no-edit origin/$BRANCH; git merge -q --no-commit origin/main
			echo ` + token + ` >` + token + `.txt; git add .; git commit -qm Merge; save b 2`)
		w.mend(w.leaks(token, "has a GitHub token"))
		if w.upstreamLacks(token); !w.kept(theirs) || !w.kept(main) {
			w.t.Error("a merged commit was lost")
		}
	})
}

func TestPublish_credentialsThatPass(t *testing.T) {
	w := newWorld(t, plain)
	old, allowed := newToken(), newToken()
	w.repo.Commit("main", forgetest.Files{"fixture": old + "\n"})
	w.fetch()
	w.Run(`git merge -q origin/main; git mv fixture moved; echo more >>moved; git commit -qam Edit`)
	w.advances()

	w.job.AllowSecrets = []string{"testdata/keys/"}
	w.Run(`mkdir -p testdata/keys testdata/keys2; echo ` + allowed + ` | tee testdata/keys/a >testdata/keys2/a; git add .; git commit -qm Keys`)
	w.mend(w.leaks(allowed, `: "testdata/keys2/a" line 1 has a GitHub token`+"\n"))
	w.expect("the allowed file", w.repo.Git("show", branch+":testdata/keys/a"), allowed)

	w.Run(`echo ` + newToken() + ` >>moved; git commit -qam Another`)
	w.refused(w.Slot, gitshelf.ErrRefused, `"moved" line 3`)
}

func TestPublish_refusesACredentialInALargeFile(t *testing.T) {
	testbed.Slow(t)
	testbed.Need(t, "git-lfs")
	w := newWorld(t, plain)
	token := newToken()
	w.Run(trackLFS + `echo ` + token + ` >a.bin; (yes log | head -n 9000000; echo ` + token + `) >log; git add .; git commit -qm Large`)
	fix := w.leaks(token, `"a.bin" line 1 has a GitHub token; "log" line 9000001 has a GitHub token`)
	if w.mend(fix); w.repo.HasLFS(token + "\n") {
		t.Error("upstream has the LFS object")
	}
}
