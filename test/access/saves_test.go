package access

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (w world) wantSave(id, want string) {
	w.t.Helper()
	if got := w.do(testbed.AdminToken, "GET", savesPath+id, ""); got.body != want {
		w.t.Fatalf("the save has %d %.80q, want %.80q", got.status, got.body, want)
	}
}

func TestSaves_areSealedAndOnlyTheirDemands(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	own, other := w.Mint(app, gitshelf.TokenRequest{Demand: "own"}).Token, w.Mint(app, gitshelf.TokenRequest{Demand: "other"}).Token
	code := strings.Repeat("private code ", 50_000)
	w.save(own, "a", wire.SaveRequest{}, code, 200)
	w.save(own, "a", wire.SaveRequest{Follows: "v1", Version: "v2"}, "and more", 200)
	w.save(own, "a", wire.SaveRequest{Follows: "v1", Version: "v3"}, "out of step", 409)
	w.save(own, "a", wire.SaveRequest{Key: "the key of a sibling sandbox"}, "overwritten", 403)
	w.save(other, "a", wire.SaveRequest{}, "overwritten", 403)
	w.save(other, "b", wire.SaveRequest{Supersedes: []wire.SaveVersion{{ID: "a", Version: "v2"}}}, "its own", 200)
	w.wantSave("a", code+"and more")

	if got := w.do(other, "GET", savesPath+"a", ""); got.status != 404 {
		t.Errorf("another demand got %d", got.status)
	}
	if listed := expect.Must(w.Client(other).ListSaves(t.Context(), app, gitshelf.SaveFilter{})); len(listed) != 1 || listed[0].ID != "b" {
		t.Errorf("another demand lists %+v", listed)
	}
	expect.NoError(t, filepath.WalkDir(w.DataDir, func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("private code")) {
			t.Errorf("%s has the work in the clear", path)
		}
		return err
	}))
}

func TestSaves_lapsedTokenOnlyGoesOnWithItsOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	token := w.Mint(app, gitshelf.TokenRequest{Demand: "slow", TTL: 3 * time.Second})
	w.save(token.Token, "a", wire.SaveRequest{}, "early", 200)
	testbed.Eventually(t, "the token expires", func() bool { return w.do(token.Token, "GET", wire.Prefix+"/whoami", "").status == 401 })

	w.save(token.Token, "a", wire.SaveRequest{}, "late", 200)
	w.save(token.Token, "a", wire.SaveRequest{Key: "a guess by someone who found the token"}, "planted", 401)
	w.save(token.Token, "b", wire.SaveRequest{}, "a new one", 401)
	if got := w.do(token.Token, "GET", savesPath+"a", ""); got.status != 401 {
		t.Errorf("a lapsed token read its save: %d", got.status)
	}
	expect.NoError(t, w.API.RevokeToken(t.Context(), app, token.ID))
	w.save(token.Token, "a", wire.SaveRequest{}, "revoked", 401)
	w.wantSave("a", "late")
}

func TestSaves_closedDemandSavesOnceMore(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	running, revoked := w.Mint(app, gitshelf.TokenRequest{Demand: "done"}), w.Mint(app, gitshelf.TokenRequest{Demand: "done"})
	w.save(running.Token, "a", wire.SaveRequest{}, "before", 200)
	w.save(revoked.Token, "b", wire.SaveRequest{}, "before", 200)
	expect.NoError(t, w.API.RevokeToken(t.Context(), app, revoked.ID))
	time.Sleep(5 * time.Millisecond) // The server keeps times to the millisecond.
	expect.Must(w.API.CloseDemand(t.Context(), app, "done"))
	time.Sleep(5 * time.Millisecond)

	w.save(revoked.Token, "b", wire.SaveRequest{}, "after", 401)
	w.save(running.Token, "a", wire.SaveRequest{}, "once more", 200)
	if refusal := w.save(running.Token, "a", wire.SaveRequest{}, "twice", 401); !strings.Contains(refusal, "closed") {
		t.Errorf("the refusal does not say why: %s", refusal)
	}
	w.save(running.Token, "a", wire.SaveRequest{Follows: "v1", Final: true}, "", 200)
	w.wantSave("a", "once more")
}

func TestSaves_expiryIsRecorded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "--keep-saves", "300ms")
	w.save(w.Mint(app, gitshelf.TokenRequest{Demand: "old"}).Token, "a", wire.SaveRequest{}, "forgotten", 200)
	testbed.Eventually(t, "the save is gone", func() bool { return expect.Must(w.API.Usage(t.Context(), app)).Saves == 0 })
	items := expect.Must(w.API.ListAttention(t.Context(), app, client.AttentionFilter{State: gitshelf.AttentionOpen}))
	if len(items) != 1 || items[0].Kind != gitshelf.AttentionWorkLost || items[0].Demand != "old" {
		t.Errorf("the items are %+v", items)
	}
}
