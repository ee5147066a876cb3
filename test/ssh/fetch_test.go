package ssh_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestFetch(t *testing.T) {
	t.Parallel()
	for version, sign := range map[string]string{"0": "multi_ack_detailed", "1": "multi_ack_detailed", "2": "command=ls-refs"} {
		t.Run("version "+version, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			u, protocol := s.newUser(gitshelf.AccessWrite), "--config=protocol.version="+version
			writer := u.clone(plain, protocol) // it is empty
			for _, content := range []string{"one", "two", "three"} {
				writer.Save("file", content)
			}
			writer.Git("tag", "--annotate", "--message=Release", "v1")
			writer.Git("push", "--follow-tags", "origin", "HEAD:main")

			full := u.clone(plain, protocol)
			full.Git("fsck", "--strict")
			overHTTP := s.Repo(testbed.AdminToken).Git("ls-remote", "--symref", s.CloneURL(plain))
			if got := full.Git("ls-remote", "--symref", "origin"); got != overHTTP || !strings.Contains(got, "v1^{}") {
				t.Errorf("the refs are\n%s\nbut over HTTP\n%s", got, overHTTP)
			}
			contains(t, full.Shell("GIT_TRACE_PACKET=1 git fetch"), sign)

			// Enough commits that the server lacks for several rounds of negotiation.
			full.Shell("for i in $(seq 60); do git commit -q --allow-empty -m $i; done")
			writer.Save("file", "four")
			writer.Git("push", "origin", "HEAD:main")
			full.Git("fetch")
			contains(t, full.Git("show", "origin/main:file"), "four")

			partial := u.clone(plain, protocol, "--filter=blob:none")
			contains(t, partial.Git("rev-list", "--objects", "--missing=print", "HEAD"), "\n?")
			contains(t, partial.Git("show", "HEAD~3:file"), "one")

			shallow := u.clone(plain, protocol, "--depth=1")
			for commits, deepen := range []string{"--quiet", "--deepen=1", "--depth=3", "--unshallow"} {
				shallow.Git("fetch", deepen)
				if got := shallow.Git("rev-list", "--count", "HEAD"); got != fmt.Sprint(commits+1) {
					t.Errorf("fetch %s left %s commits", deepen, got)
				}
			}

			// Before version 2, git may still be writing when upload-pack ends, and then reads no reason.
			testbed.Eventually(t, "git shows why it was refused", func() bool {
				output, err := full.Try("fetch", "origin", strings.Repeat("12", 20))
				explained := strings.Contains(output, "not our ref")
				if err == nil || strings.Contains(output, "the server failed") || !explained && !strings.Contains(output, "Broken pipe") {
					t.Fatalf("an unknown object gave %v:\n%s", err, output)
				}
				return explained
			})
		})
	}
}

func TestFetch_pathsAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	s := start(t)
	r, host := s.newUser(gitshelf.AccessRead).repo(), s.address.Hostname()
	for _, url := range []string{
		"ssh://anyone@" + s.address.Host + "/acme/app",
		"ssh://git@" + s.address.Host + "/~/ACME/App.git/",
		"git@" + host + ":acme/app.git",
		"git@" + host + ":/acme/app/",
		"git@" + host + ":~/acme/app",
	} {
		contains(t, r.Git("ls-remote", url), "refs/heads/main")
	}
	contains(t, r.Git("ls-remote", "--upload-pack=git upload-pack", s.url(shelf)), "refs/heads/main")
	r.Refused("fix: ", "ls-remote", "git@"+host+":acme/../acme/app")
}
