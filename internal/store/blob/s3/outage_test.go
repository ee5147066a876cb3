package s3

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/outage"
)

func TestStore_Ping_followsAStoreThatIsFull(t *testing.T) {
	var full atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: start(t).Address})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if full.Load() && r.Method == http.MethodPut {
			w.WriteHeader(http.StatusInsufficientStorage)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	t.Setenv("AWS_ENDPOINT_URL", front.URL)
	store := open(t, Config{})

	full.Store(true)
	for _, err := range []error{store.Put(t.Context(), "key", strings.NewReader("a"), 1), store.Ping(t.Context())} {
		if !errors.Is(err, outage.Store) {
			t.Errorf("got %v, want an outage", err)
		}
	}
	full.Store(false)
	if err := store.Ping(t.Context()); err != nil {
		t.Error(err)
	}
}
