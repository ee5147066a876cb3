// Package lfs_test drives the real server with real git-lfs, on both blob stores.
package lfs_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/s3test"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	prefix   = "team/blobs"
	blobsURL = "s3://" + s3test.Bucket + "/" + prefix
)

// site is a server and its blob store.
type site struct {
	*testbed.Server
	// s3 is nil when blobs are in the folder.
	s3 *s3test.Server
}

func onFolder(t *testing.T, options testbed.Options) site {
	return site{Server: testbed.Start(t, options)}
}

func onS3(t *testing.T, options testbed.Options) site {
	store := s3test.Start(t)
	options.Flags, options.Env = append([]string{"--blobs", blobsURL}, options.Flags...), store.Env()
	return site{Server: testbed.Start(t, options), s3: store}
}

func onBothStores(t *testing.T, options testbed.Options, test func(*testing.T, site)) {
	t.Run("folder", func(t *testing.T) { test(t, onFolder(t, options)) })
	t.Run("s3", func(t *testing.T) { test(t, onS3(t, options)) })
}

// in returns the site as a subtest sees it.
func (s site) in(t *testing.T) site { return site{Server: s.For(t), s3: s.s3} }

// stored lists the keys of a project's blobs.
func (s site) stored(t *testing.T, p project) (keys []string) {
	if s.s3 != nil {
		return s.s3.Keys(t, prefix+"/projects/"+p.UID)
	}
	err := fs.WalkDir(os.DirFS(filepath.Join(s.DataDir, "blobs")), ".", func(key string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && (strings.Contains(key, p.UID) || strings.HasPrefix(key, "+staging")) {
			keys = append(keys, key)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

// project is a project with a token of each kind.
type project struct {
	gitshelf.Project
	site           site
	writer, reader string
}

func (s site) project(name string, kind gitshelf.Kind) project {
	return project{
		Project: s.Create(name, kind), site: s,
		writer: s.Mint(name, gitshelf.TokenRequest{Demand: "writes", Person: testbed.Person}).Token,
		reader: s.Mint(name, gitshelf.TokenRequest{Demand: "reads", Access: gitshelf.AccessRead}).Token,
	}
}

// repo returns an empty folder whose git has git-lfs and the token.
func (p project) repo(t *testing.T, token string) *testbed.Repo {
	testbed.Need(t, "git-lfs")
	r := p.site.Repo(token)
	r.Git("lfs", "install", "--skip-repo")
	return r
}

// clone returns a checkout that sends *.dat to LFS.
func (p project) clone(t *testing.T, token string) *testbed.Repo {
	r := p.repo(t, token)
	r.Git("clone", "--quiet", p.site.CloneURL(p.Name), ".")
	r.Git("lfs", "install")
	r.Git("lfs", "track", "*.dat")
	return r
}

// publish pushes one file, and returns the checkout.
func (p project) publish(t *testing.T, path, content string) *testbed.Repo {
	r := p.clone(t, p.writer)
	r.Save(path, content)
	r.Git("push", "--quiet", "origin", "HEAD:main")
	return r
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

func oidOf(content string) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:])
}

func expectFile(t *testing.T, r *testbed.Repo, path, want string) {
	t.Helper()
	if got := r.Read(path); got != want {
		t.Errorf("%s holds %d bytes, %.60q, not the %d that were pushed", path, len(got), got, len(want))
	}
}
