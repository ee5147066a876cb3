package ssh_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestLFS_pushAndPull(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git-lfs")
	s := start(t)
	withLFS := func(u *user) *testbed.Repo {
		r := u.repo()
		r.Git("lfs", "install", "--skip-repo")
		r.Git("clone", s.url(plain), ".")
		return r
	}
	writer, content := withLFS(s.newUser(gitshelf.AccessWrite)), noise(1<<20)
	writer.Git("lfs", "track", "*.bin")
	writer.Save("model.bin", content)
	output := writer.Git("push", "origin", "main")
	if strings.Contains(output, "gitshelf:") || strings.Contains(strings.ToLower(output), "lock") {
		t.Errorf("the push was not quiet:\n%s", output)
	}

	reader := withLFS(s.newUser(gitshelf.AccessRead))
	contains(t, reader.Git("show", "HEAD:model.bin"), "oid sha256:")
	if reader.Read("model.bin") != content {
		t.Error("the clone lacks the file's bytes")
	}
	writer.Save("model.bin", content+"more")
	writer.Git("push", "origin", "main")
	reader.Git("pull")
	if reader.Read("model.bin") != content+"more" {
		t.Error("the pull lacks the file's bytes")
	}
	reader.Save("other.bin", "content")
	reader.Refused("fix: ", "lfs", "push", "origin", "main")
}

func TestLFS_grantIsNarrow(t *testing.T) {
	t.Parallel()
	s := start(t)
	u := s.newUser(gitshelf.AccessWrite)
	var grant struct {
		Href      string
		Header    struct{ Authorization string }
		ExpiresIn int `json:"expires_in"`
	}
	check(t, json.Unmarshal([]byte(u.ssh(nil, "git-lfs-authenticate", "/ACME/app", "download").stdout), &grant))
	if grant.Href != s.CloneURL(shelf)+"/info/lfs" || grant.ExpiresIn <= 0 {
		t.Fatalf("git-lfs is sent to %q for %d seconds", grant.Href, grant.ExpiresIn)
	}
	opens := func(href, operation string) bool {
		body := `{"operation":"` + operation + `","objects":[{"oid":"` + strings.Repeat("a", 64) + `","size":1}]}`
		status, _ := s.send(http.MethodPost, href+"/objects/batch", grant.Header.Authorization, "application/vnd.git-lfs+json", []byte(body))
		return status == http.StatusOK
	}
	if !opens(grant.Href, "download") || opens(grant.Href, "upload") || opens(s.CloneURL(plain)+"/info/lfs", "download") {
		t.Error("the grant does not open exactly this project's downloads")
	}
	if strings.Contains(s.Log(), strings.TrimPrefix(grant.Header.Authorization, "Bearer ")) {
		t.Error("the grant is in the log")
	}
	s.remove(u.path() + "/keys/" + u.key.ID)
	testbed.Eventually(t, "the grant dies with the key", func() bool { return !opens(grant.Href, "download") })

	s.newUser(gitshelf.AccessRead).ssh(nil, "git-lfs-authenticate", shelf, "upload").refused(t, "fix: ")
	s.newUser("").ssh(nil, "git-lfs-authenticate", shelf, "download").refused(t, "fix: ")
}
