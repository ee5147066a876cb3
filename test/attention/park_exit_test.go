package attention

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestPark_onExitGetsPastASilentServer(t *testing.T) {
	testbed.Slow(t)
	s := start(t)
	var silent atomic.Bool
	ended := make(chan struct{})
	proxy := httputil.NewSingleHostReverseProxy(expect.Value(url.Parse(s.URL))(t))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if silent.Swap(false) {
			<-ended
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	defer close(ended)

	b := s.box("a")
	b.spec.Shelf.Server, b.spec.Shelf.CloneURL = front.URL, front.URL+"/"+s.name+".git"
	b.spec.ParkOnExit, b.spec.Scratch = true, t.TempDir()
	b.spec.Saving = &sandbox.Saving{Every: time.Hour, SandboxUID: "0f8fad5b-d9cb-469f-a165-70867728950e"}
	b.Write("../spec.json", string(expect.Value(json.Marshal(b.spec))(t)))
	b.attach("")
	b.Write(x, "A draft\n")

	var said bytes.Buffer
	first := b.Command(helper, "run")
	first.Stderr = &said
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "the first process runs", func() bool { return len(expect.Value(os.ReadDir(b.spec.Scratch))(t)) > 0 })
	silent.Store(true)
	if err := first.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := first.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &said)
	}
	expect.Equal(t, "whether a request met the silence", silent.Load(), false)
	expect.Contains(t, b.Git("ls-remote", "origin"), "refs/parked/a/box")
}
