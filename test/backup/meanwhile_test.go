package backup

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// pausing holds a backup at its first byte while something else happens.
type pausing struct {
	*httptest.ResponseRecorder
	once      sync.Once
	meanwhile func()
}

func (p *pausing) Write(content []byte) (int, error) {
	p.once.Do(p.meanwhile)
	return p.ResponseRecorder.Write(content)
}

func (s *site) backUpWhile(token string, meanwhile func()) []byte {
	request, answer := httptest.NewRequest(http.MethodGet, "/api/v1/backup", nil), &pausing{ResponseRecorder: httptest.NewRecorder(), meanwhile: meanwhile}
	request.Header.Set("Authorization", "Bearer "+token)
	s.running.Load().Handler().ServeHTTP(answer, request)
	return answer.Body.Bytes()
}

// upload stores an LFS object without holding it in memory.
func upload(s *testbed.Server, size int64) {
	content := func() io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }
	sum := sha256.New()
	must(io.Copy(sum, content()))
	request := must(http.NewRequest(http.MethodPut, fmt.Sprintf("%s/info/lfs/objects/%x/%d", s.CloneURL(app), sum.Sum(nil), size), content()))
	request.Header.Set("Authorization", "Bearer "+testbed.AdminToken)
	request.ContentLength = size
	response, err := http.DefaultClient.Do(request)
	must(0, err)
	if must(0, response.Body.Close()); response.StatusCode != http.StatusOK {
		panic(response.Status)
	}
}

func TestBackup_whileAPurgeErasesItsBlobs(t *testing.T) {
	s, ctx := withBlobs(t), t.Context()
	last := s.write("rules/last.md")
	purged := make(chan error, 1)
	backup := s.backUpWhile(testbed.AdminToken, func() {
		go func() {
			_, err := s.API.Purge(ctx, app, gitshelf.PurgeRequest{Paths: []string{"memory/picture.png"}, Confirm: app})
			purged <- err
		}()
		testbed.Eventually(t, "the purge is recorded", func() bool { return len(s.Events(app, gitshelf.EventProjectPurged)) > 0 })
	})
	must(0, <-purged)
	afterPurge := s.write("rules/after.md")
	equal(t, "the epoch after a purge", afterPurge.Epoch, 2)
	// A purge reuses no number, so every reader goes on.
	must(s.API.Events(ctx, app, after(last)))
	must(s.API.Events(ctx, app, gitshelf.EventQuery{After: afterPurge.Seq, Epoch: 1}))
	withoutPicture := s.backUp()

	s.loseAndRestore(backup, gitserver.RestoreOptions{})
	s.hasItsBlobs()
	_, err := s.API.Events(ctx, app, after(afterPurge))
	fails(t, err, fmt.Sprint("--after ", last.Seq))

	s.loseAndRestore(withoutPicture, gitserver.RestoreOptions{})
	must(s.API.Events(ctx, app, after(afterPurge)))
	equal(t, "purges", len(must(s.API.ListPurges(ctx, app))), 1)
	s.fsck(app, testbed.AdminToken)
}

func TestBackup_endsForWhoeverIsNoLongerAnAdmin(t *testing.T) {
	testbed.Slow(t)
	s, ctx := withApp(t, embedded(t)), t.Context()
	upload(s.Server, 17<<20)
	must(s.API.AddPerson(ctx, gitshelf.AccountRequest{Name: "Test Person", Email: email, Admin: true}))
	token := must(s.API.CreatePersonalToken(ctx, email, client.SecretRequest{})).Token
	backup := s.backUpWhile(token, func() { must(s.API.SetAdmin(ctx, email, false)) })
	_, err := gitserver.Restore(ctx, embedded(t), bytes.NewReader(backup), gitserver.RestoreOptions{})
	fails(t, err, "cut short")
}

func TestMemory(t *testing.T) {
	testbed.Slow(t)
	const bound, size = 150_000_000, 256 << 20
	server := testbed.Start(t, testbed.Options{Measured: true, Env: []string{"GITSHELF_MASTER_KEY=" + masterKey}})
	server.Create(app, gitshelf.KindPlain)
	upload(server, size)
	term := (&site{Server: server, t: t}).terminal()
	peaks := map[string]int64{}
	for _, args := range [][]string{{"backup", "all.tar"}, {"restore", "all.tar", "--data", "restored"}} {
		command := term.Command("gitshelf", args...)
		if output, err := command.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("256 MiB")) {
			t.Fatalf("%v: %s", err, output)
		}
		peaks[args[0]] = command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	}
	peaks["server"] = server.PeakMemory()
	t.Logf("peak bytes: %v", peaks)
	for who, peak := range peaks {
		if peak > bound {
			t.Errorf("%s took %d bytes, over %d", who, peak, bound)
		}
	}
}
