package ssh_test

import (
	"path/filepath"
	"strings"
	"testing"

	gogit "github.com/go-git/go-git/v5"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (s *server) lastPush(project string) gitshelf.Event {
	s.t.Helper()
	events := s.Events(project, gitshelf.EventPush)
	if len(events) == 0 {
		s.t.Fatal("nothing was pushed")
	}
	return events[len(events)-1]
}

func (s *server) landed(commit string) {
	s.t.Helper()
	if event := s.lastPush(shelf); event.Pushed != commit || event.Ref != "refs/heads/main" {
		s.t.Errorf("%s has not landed; the last push is %+v", commit, event)
	}
}

func TestPush_landsFromAStaleClone(t *testing.T) {
	t.Parallel()
	s := start(t)
	first, second := s.newUser(gitshelf.AccessWrite), s.newUser(gitshelf.AccessWrite)
	fresh, stale := first.clone(shelf), second.clone(shelf, "--depth=1")
	fresh.Save("memory/first.md", "# First\n")
	fresh.Git("push")
	commit := stale.Save("memory/second.md", "# Second\n")
	contains(t, stale.Git("push"), ".."+commit[:7]+"  main -> main")

	s.landed(commit)
	if actor := s.lastPush(shelf).Actor; actor.Person != second.Person() || actor.Token != second.key.ID {
		t.Errorf("the push is attributed to %+v, not to %+v by key %s", actor, second.Person(), second.key.ID)
	}
	stale.Git("pull", "--ff-only")
	contains(t, stale.Read("memory/first.md"), "# First")
	contains(t, stale.Git("log", "-1", "--format=%ae"), second.Email)
}

func TestPush_conflictNamesAFixThatWorks(t *testing.T) {
	t.Parallel()
	s := start(t)
	u := s.newUser(gitshelf.AccessWrite)
	winner, loser := u.clone(shelf), u.clone(shelf)
	winner.Save("memory/note.md", "# One\n")
	winner.Git("push")
	loser.Save("memory/note.md", "# Another\n")
	contains(t, loser.Refused("[remote rejected]", "push"), "remote: gitshelf: ", "memory/note.md", "git pull")

	loser.Refused("CONFLICT", "pull", "--no-rebase")
	commit := loser.Save("memory/note.md", "# Both\n")
	loser.Git("push")
	s.landed(commit)
}

func TestPush_stockGitIsRecognised(t *testing.T) {
	t.Parallel()
	s := start(t)
	r := s.newUser(gitshelf.AccessWrite).clone(shelf)
	commit := r.Save("memory/matching.md", "# Matching\n")
	r.Git("-c", "push.default=matching", "push")
	s.landed(commit)

	r.Git("checkout", "--detach")
	commit = r.Save("memory/detached.md", "# Detached\n")
	r.Git("push", "origin", "HEAD:main")
	s.landed(commit)
}

func TestPush_goGit(t *testing.T) {
	t.Parallel()
	s := start(t)
	u := s.newUser(gitshelf.AccessWrite)
	key := &gitssh.PublicKeys{User: "git", Signer: u.signer()}
	key.HostKeyCallback = u.hostKeyCheck()
	r := u.repo()
	clone := must(gogit.PlainClone(r.Dir, false, &gogit.CloneOptions{URL: s.url(shelf), Auth: key}))(t)

	other := u.clone(shelf)
	other.Save("memory/other.md", "# Other\n")
	other.Git("push")
	commit := r.Save("memory/library.md", "# Library\n")
	check(t, clone.Push(&gogit.PushOptions{Auth: key}))
	s.landed(commit)
	check(t, clone.Fetch(&gogit.FetchOptions{Auth: key}))
	contains(t, r.Git("show", "origin/main:memory/other.md"), "# Other")
}

func TestPush_ordinaryRefs(t *testing.T) {
	t.Parallel()
	s := start(t)
	r := s.newUser(gitshelf.AccessWrite).clone(plain)
	r.Save("file", "content")
	r.Git("push", "origin", "main")
	contains(t, r.Git("push", "origin", "main"), "Everything up-to-date")
	r.Git("push", "--atomic", "--push-option=note", "origin", "main:topic") // its pack is empty
	if event := s.lastPush(plain); event.Ref != "refs/heads/topic" || strings.Join(event.Options, "") != "note" {
		t.Errorf("the last push is %+v", event)
	}
	r.Git("push", "origin", ":topic") // it has no pack
	if refs := r.Git("ls-remote", "origin"); strings.Contains(refs, "topic") {
		t.Errorf("the branch is still there:\n%s", refs)
	}
}

func TestPush_overALimitShowsWhy(t *testing.T) {
	t.Parallel()
	s := start(t, "--max-push-size", "64KiB", "--max-refs-per-push", "2")
	r := s.newUser(gitshelf.AccessWrite).clone(plain)
	r.Save("small", "content")
	r.Refused("more than 2 refs", "push", "origin", "main:a", "main:b", "main:c")
	r.Save("large", noise(12<<20))
	contains(t, r.Refused("remote: gitshelf: the push is larger than 64 KiB", "push", "origin", "main"), "--max-push-size", "[remote rejected]")
	r.Git("push", "origin", "main~:refs/heads/main")
}

// git-lfs uploads in the pre-push hook, while the connection says nothing.
func TestPush_outlastsASlowHook(t *testing.T) {
	t.Parallel()
	s := start(t, "--stall-timeout", "2s")
	r := s.newUser(gitshelf.AccessWrite).clone(shelf)
	commit := r.Save("memory/slow.md", "# Slow\n")
	r.Write(".git/hooks/pre-push", "#!/bin/sh\nsleep 5\ntouch ../hook-ran\n")
	r.Shell("chmod +x .git/hooks/pre-push", "git push", "test -e "+filepath.Join("..", "hook-ran"))
	s.landed(commit)
}

func TestPush_isSeenOverHTTP(t *testing.T) {
	t.Parallel()
	s := start(t)
	commit := s.fill(s.newUser(gitshelf.AccessWrite))
	contains(t, s.Clone(plain, testbed.AdminToken).Git("rev-parse", "HEAD"), commit)
}
