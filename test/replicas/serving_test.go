package replicas

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// world is a fleet as one subtest sees it, with a shelf of its own.
type world struct {
	*testbed.Server
	t        testing.TB
	replicas []*testbed.Server
	project  gitshelf.Project
	name     string
}

func newWorld(t testing.TB, fleet *testbed.Fleet, name string) *world {
	w := &world{Server: fleet.For(t), t: t, replicas: fleet.Replicas, name: "acme/" + name}
	w.project = w.Create(w.name, gitshelf.KindShelf)
	return w
}

func TestFleet(t *testing.T) {
	remote := newForge(t)
	fleet := testbed.StartStorage(t).StartReplicas(t, 3, remote.options())
	for name, test := range map[string]func(*world){
		"git":        gitCommandsSpanReplicas,
		"lfs":        largeFilesSpanReplicas,
		"writers":    writersAllLand,
		"revocation": streamsAndRevocationsCross,
		"deletion":   aDeletedProjectLeavesEveryDisk,
		"webhook":    aWebhookIsDeliveredByOne,
		"org-rules":  orgRulesLandOnce,
		"mirror":     func(w *world) { aMirrorIsWorkedOnByOne(w, remote) },
	} {
		t.Run(name, func(t *testing.T) { test(newWorld(t, fleet, name)) })
	}
}

func gitCommandsSpanReplicas(w *world) {
	for i, flags := range [][]string{
		{"--config=protocol.version=0"}, {"--config=protocol.version=2"},
		{"--config=protocol.version=0", "--depth=1"}, {"--config=protocol.version=2", "--depth=1"},
		{"--config=protocol.version=0", "--filter=blob:none"}, {"--config=protocol.version=2", "--filter=blob:none"},
	} {
		repo := w.Clone(w.name, testbed.AdminToken, flags...)
		theirs := commit(w.t, w.Server, w.name, fmt.Sprintf("memory/theirs-%d.md", i))
		repo.Save(fmt.Sprintf("memory/ours-%d.md", i), "# Ours\n")
		repo.Git("push", "--quiet")
		repo.Git("pull", "--quiet", "--ff-only")
		repo.Git("merge-base", "--is-ancestor", theirs.After, "HEAD")
		for _, replica := range w.replicas {
			if refs := expect.Value(replica.API.ListRefs(w.t.Context(), w.name))(w.t); refs[0].ID != repo.Git("rev-parse", "HEAD") {
				w.t.Errorf("after a push with %v, a replica has %v", flags, refs)
			}
		}
	}
}

func largeFilesSpanReplicas(w *world) {
	testbed.Need(w.t, "git-lfs")
	random := rand.New(rand.NewPCG(1, 1))
	// Together the texts make git probe first, and then send chunks.
	files := map[string]string{"memory/a.bin": bulky(random), "memory/a.md": bulky(random), "memory/b.md": bulky(random), "memory/c.md": bulky(random)}
	clone := func() *testbed.Repo {
		repo := w.Repo(testbed.AdminToken)
		repo.Git("lfs", "install", "--skip-repo")
		repo.Git("clone", "--quiet", w.CloneURL(w.name), ".")
		return repo
	}
	writer := clone()
	writer.Write("memory/.gitattributes", "*.bin filter=lfs -text\n")
	for path, content := range files {
		writer.Write(path, content)
	}
	writer.Commit("Add large files")
	writer.Git("push", "--quiet")
	reader := clone()
	for path, content := range files {
		if reader.Read(path) != content {
			w.t.Errorf("%s came back changed", path)
		}
	}
	if listed := reader.Git("lfs", "ls-files", "--name-only"); listed != "memory/a.bin" {
		w.t.Errorf("LFS holds %q", listed)
	}
}

func writersAllLand(w *world) {
	const each = 12
	files := func() int {
		return len(expect.Value(w.API.ListFiles(w.t.Context(), w.name, "", "memory"))(w.t).Entries)
	}
	before := files()
	var writers sync.WaitGroup
	for i := range each * len(w.replicas) {
		writers.Go(func() {
			// Not through the client, which would hide a retry.
			body := fmt.Sprintf(`{"message": "Note", "files": [{"path": "memory/%d.md", "content": "# Note"}]}`, i)
			if status := w.call(w.replicas[i%len(w.replicas)], testbed.AdminToken, http.MethodPost, "/commits", body); status/100 != 2 {
				w.t.Errorf("writer %d got the status %d", i, status)
			}
		})
	}
	writers.Wait()
	if added := files() - before; added != each*len(w.replicas) {
		w.t.Errorf("memory has %d new files", added)
	}
}

// call returns the status of one request to the project, or 0.
func (w *world) call(via *testbed.Server, token, method, path, body string) int {
	request := expect.Value(http.NewRequestWithContext(w.t.Context(), method, via.URL+"/api/v1/projects/"+w.name+path, strings.NewReader(body)))(w.t)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	_ = response.Body.Close()
	return response.StatusCode
}

func streamsAndRevocationsCross(w *world) {
	writer, watcher := w.replicas[0].For(w.t), w.replicas[1].For(w.t)
	expect.Value(watcher.Client(writer.Mint(w.name, gitshelf.TokenRequest{Demand: "old"}).Token).ListRefs(w.t.Context(), w.name))(w.t)
	// The watcher has yet to see the key that signs the next token.
	expect.Value(writer.API.RotateSigningKey(w.t.Context()))(w.t)
	token := writer.Mint(w.name, gitshelf.TokenRequest{Demand: "new"})
	ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Minute)
	defer cancel()
	first := commit(w.t, writer, w.name, "memory/first.md")
	var second gitshelf.Event
	for event, err := range watcher.Client(token.Token).WatchEvents(ctx, w.name, first.Seq-1) {
		switch {
		case err != nil:
			if !errors.Is(err, gitshelf.ErrUnauthenticated) || second.Seq == 0 {
				w.t.Errorf("the stream ended with %v", err)
			}
		case event.Seq == first.Seq:
			second = commit(w.t, writer, w.name, "memory/second.md")
		case event.Seq == second.Seq:
			expect.NoError(w.t, writer.API.RevokeToken(ctx, w.name, token.ID))
		case event.Type != gitshelf.EventLessonRecorded:
			w.t.Errorf("after its revocation, the stream told of %s", event.Type)
		}
	}
	for _, replica := range w.replicas {
		if status := w.call(replica, token.Token, http.MethodGet, "/refs", ""); status != http.StatusUnauthorized {
			w.t.Errorf("a replica answers a revoked token with %d", status)
		}
	}
}

func (w *world) hasCopy(replica *testbed.Server) bool {
	_, err := os.Stat(filepath.Join(replica.DataDir, "repos", w.project.UID+".git"))
	return err == nil
}

func aDeletedProjectLeavesEveryDisk(w *world) {
	for _, replica := range w.replicas {
		before := w.hasCopy(replica)
		if expect.Value(replica.API.ListRefs(w.t.Context(), w.name))(w.t); before || !w.hasCopy(replica) {
			w.t.Error("the copy was not built on first use")
		}
	}
	expect.NoError(w.t, w.API.DeleteProject(w.t.Context(), w.name))
	for _, replica := range w.replicas {
		testbed.Eventually(w.t, "the copy goes", func() bool { return !w.hasCopy(replica) })
	}
}
