package lfs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// admin returns a folder in which gitshelf is the server's admin.
func (s site) admin(t *testing.T) *testbed.Repo {
	r := testbed.NewRepo(t)
	r.Env = append(r.Env, "GITSHELF_URL="+s.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	return r
}

// find returns the first match, which there must be.
func find(t *testing.T, pattern, output string) string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindString(output)
	if found == "" {
		t.Fatalf("want %s in:\n%s", pattern, output)
	}
	t.Log(output)
	return found
}

func TestQuota_refusesAPushUntilItsFixIsRun(t *testing.T) {
	s := onFolder(t, testbed.Options{Flags: []string{"--quota", "200KiB"}})
	p, admin := s.project("acme/app", gitshelf.KindShelf), s.admin(t)
	r := p.clone(t, p.writer)
	for _, path := range []string{"index/in-lfs.dat", "index/in-a-pack.bin"} {
		find(t, `quota +200 KiB, of which .* is free \(the server's default\)`, admin.Shell("gitshelf project quota acme/app default"))
		r.Save(path, noise(300<<10))
		before := len(s.stored(t, p))
		fix := find(t, `gitshelf project quota acme/app \w+`, r.Refused("would pass its quota of 200 KiB", "push"))
		if stored := s.stored(t, p); len(stored) != before {
			t.Errorf("the refused push of %s left %v", path, stored)
		}
		admin.Shell(fix)
		r.Git("push")
	}
	find(t, `repository +30\d KiB\nlfs +300 KiB\nsaved work +0 B\nquota +2.0 MiB`, admin.Shell("gitshelf project show acme/app"))
	find(t, `"name":"acme/app".*"usage":\{"repository":\d+,"lfs":307200,"saves":0,"quota":2097152\}`, admin.Shell("gitshelf project show acme/app --json"))

	r.Git("push", "origin", "HEAD:refs/heads/spare")
	find(t, "has no room left", admin.Shell("gitshelf project quota acme/app 1KiB"))
	r.Git("push", "origin", ":spare")
	r.Git("rm", "index/in-a-pack.bin")
	r.Commit("Delete a file")
	r.Git("push")
	find(t, `quota +none\n`, admin.Shell("gitshelf project quota acme/app none"))
	for _, size := range []string{"0", "lots", "9EiB"} {
		find(t, "fix: give a size above zero", admin.Shell("! gitshelf project quota acme/app "+size))
	}
}

func TestVerify_namesDamageWithAFixThatWorks(t *testing.T) {
	s := onFolder(t, testbed.Options{})
	p, admin, content := s.project("acme/tools", gitshelf.KindPlain), s.admin(t), noise(1000)
	r := p.publish(t, "model.dat", content)
	find(t, `(?s)acme/tools: reading events.*Checked 1 project, \d events, 1 ref and 1 LFS object \(1000 B\): no damage`, admin.Shell("gitshelf verify"))
	find(t, "there is no project acme/none", admin.Shell("! gitshelf verify acme/none"))

	blobs := filepath.Join(s.DataDir, "blobs", "projects", p.UID)
	if err := os.WriteFile(filepath.Join(blobs, "lfs", oidOf(content)), []byte(strings.Repeat("x", 1000)), 0o600); err != nil {
		t.Fatal(err)
	}
	r.Shell(find(t, `git lfs push --object-id origin \w+`, admin.Shell("! gitshelf verify acme/tools")))
	find(t, `"findings":\[\]`, admin.Shell("gitshelf verify acme/tools --json"))

	admin.Shell("mkdir -p '"+blobs+"/packs'", "echo left >'"+blobs+"/packs/killed.pack'", "mkdir -p '"+blobs+"/../../home'", "touch '"+blobs+"/../../home/sweep-OTHER'")
	admin.Shell(find(t, "gitshelf sweep --take-over", admin.Shell("! gitshelf sweep")))
	find(t, `(?s)would remove +packs +0\n.*packs unused for less than a day +1 \(5 B\)`, admin.Shell("gitshelf sweep --dry-run"))
}
