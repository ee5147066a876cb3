package service

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/mirror"
)

type webhookVault struct{ items sync.Map }

func (v *webhookVault) Put(_ context.Context, id string, secret []byte) error {
	v.items.Store(id, secret)
	return nil
}

func (v *webhookVault) Get(_ context.Context, id string) ([]byte, error) {
	if secret, ok := v.items.Load(id); ok {
		return secret.([]byte), nil
	}
	return nil, mirror.ErrNoSecret
}

func (v *webhookVault) Delete(_ context.Context, id string) error {
	v.items.Delete(id)
	return nil
}

func (v *webhookVault) size() (count int) {
	for range v.items.Range {
		count++
	}
	return count
}

// webhookFixture is a shelf with a webhook whose receiver refuses all.
type webhookFixture struct {
	*stores
	service *Service
	vault   webhookVault
	skew    atomic.Int64
	request gitshelf.WebhookRequest
}

var shelfScope = access.Scope{Org: "acme", Project: "app"}

func newWebhookFixture(t *testing.T) *webhookFixture {
	receiver := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(receiver.Close)
	f := &webhookFixture{stores: newStores(t), request: gitshelf.WebhookRequest{Name: "hook", URL: receiver.URL}}
	f.config.Vault, f.config.RetryDelay, f.config.OutageGrace = &f.vault, time.Millisecond, time.Hour
	f.config.Egress.Allow = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	f.config.Now = func() time.Time { return time.Now().Add(time.Duration(f.skew.Load())) }
	// The replica that newStores starts has no vault, so it must not see these webhooks.
	db, err := sqldb.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "journal.db"))
	f.check(err)
	t.Cleanup(func() { f.check(db.Close()) })
	f.config.Journal = db
	f.service = f.replica(nil)
	_, _, err = f.service.Projects.Create(t.Context(), asAdmin, gitshelf.ProjectRequest{Name: shelf})
	f.check(err)
	_, err = f.service.Webhooks.Add(t.Context(), access.Call{Caller: asAdmin.Caller, IdempotencyKey: "add"}, shelfScope, f.request)
	f.check(err)
	return f
}

func TestWebhooks_vaultHoldsOnlyWhatIsInUse(t *testing.T) {
	f, ctx := newWebhookFixture(t), t.Context()
	_, rotateErr := f.service.Webhooks.RotateSecret(ctx, asAdmin, shelfScope, "hook", "")
	_, updateErr := f.service.Webhooks.Update(ctx, asAdmin, shelfScope, "hook", gitshelf.WebhookSettings{URL: f.request.URL + "/new"})
	_, replayErr := f.service.Webhooks.Replay(ctx, asAdmin, shelfScope, "hook", gitshelf.WebhookReplay{From: 1})
	f.check(errors.Join(rotateErr, updateErr, replayErr))
	repeat, err := f.service.Webhooks.Add(ctx, access.Call{Caller: asAdmin.Caller, IdempotencyKey: "add"}, shelfScope, f.request)
	if !errors.Is(err, gitshelf.ErrConflict) || repeat.Secret != "" {
		t.Errorf("a repeat after a rotation got %+v, %v", repeat, err)
	}
	if size := f.vault.size(); size != 1 {
		t.Errorf("the vault holds %d items", size)
	}
	f.check(f.service.Webhooks.Remove(ctx, asAdmin, shelfScope, "hook"))
	if size := f.vault.size(); size != 0 {
		t.Errorf("the vault holds %d items after the removal", size)
	}
}

func TestWebhooks_lostSecretIsReported(t *testing.T) {
	f, ctx := newWebhookFixture(t), t.Context()
	f.vault.items.Clear()
	_, err := f.service.Webhooks.Replay(ctx, asAdmin, shelfScope, "hook", gitshelf.WebhookReplay{From: 1})
	f.check(err)
	testbed.Eventually(t, "its status says so", func() bool {
		statuses, err := f.service.Webhooks.List(ctx, asAdmin, shelfScope)
		return err == nil && strings.Contains(statuses[0].LastError, "vault")
	})
	if _, err := f.service.Webhooks.RotateSecret(ctx, asAdmin, shelfScope, "hook", ""); !errors.Is(err, gitshelf.ErrConflict) {
		t.Errorf("a rotation got %v", err)
	}
	f.check(f.service.Webhooks.Remove(ctx, asAdmin, shelfScope, "hook"))
	_, err = f.service.Webhooks.Add(ctx, asAdmin, shelfScope, f.request)
	f.check(err)
}

func TestWebhooks_giveUpOnceTheirProjectIsGoneForGood(t *testing.T) {
	f, ctx := newWebhookFixture(t), t.Context()
	failures := func() int {
		backlog, err := f.config.Journal.WebhookBacklog(ctx, "")
		if f.check(err); len(backlog) == 0 {
			return -1
		}
		return backlog[0].Failures
	}
	f.check(f.service.Projects.Delete(ctx, asAdmin, shelf))
	testbed.Eventually(t, "it retries", func() bool { return failures() > 2 })
	f.skew.Store(int64(gitshelf.UndeleteWindow + time.Minute))
	testbed.Eventually(t, "it gives up", func() bool { return failures() < 0 })
}
