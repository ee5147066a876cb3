package client_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
)

func stream(messages ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		fmt.Fprint(w, strings.Join(messages, ""))
	}
}

func event(seq int) string { return fmt.Sprintf("id: %d\ndata: {\"seq\":%[1]d}\n\n", seq) }

func streamError(code gitshelf.Code) string {
	document, _ := json.Marshal(problemOf(code))
	return fmt.Sprintf("event: error\ndata: %s\n\n", document)
}

// watchAll returns the sequence numbers seen, and the error that ended the watch.
func watchAll(t *testing.T, c *client.Client, after int64) (seen []int64, err error) {
	for event, err := range c.WatchEvents(t.Context(), "acme/app", after) {
		if err != nil {
			return seen, err
		}
		seen = append(seen, event.Seq)
	}
	return seen, nil
}

func TestClient_WatchEvents_resumesWithoutLossOrRepeat(t *testing.T) {
	t.Parallel()
	server := serve(t,
		stream(": heartbeat\n\n", event(2), "id: 3\ndata: {\"seq\":3}\n"),
		stream(event(2), event(3), streamError(gitshelf.ErrUnavailable)),
		hangUp, problem(gitshelf.ErrUnavailable, "0"), hangUp, hangUp,
		stream("event: news\ndata: x\n\n", "data: {\r\ndata:\"seq\":4}\r\n\r\n", streamError(gitshelf.ErrNotFound), event(5)),
	)
	seen, err := watchAll(t, server.client(t), 1)
	_ = wantRefusal(t, err, gitshelf.ErrNotFound, "mend it")
	if !slices.Equal(seen, []int64{2, 3, 4}) {
		t.Errorf("saw %v", seen)
	}
	var got []string
	for _, request := range server.requests {
		got = append(got, request.URL.Query().Get("after"))
	}
	if !slices.Equal(got, []string{"1", "2", "3", "3", "3", "3", "3"}) {
		t.Errorf("resumed from %q", got)
	}
}

func TestClient_WatchEvents_largeEvent(t *testing.T) {
	ref := strings.Repeat("x", 8<<20)
	server := serve(t, stream(`data: {"seq":1,"ref":"`+ref+"\"}\n\n", event(2)))
	for event, err := range server.client(t).WatchEvents(t.Context(), "acme/app", 0) {
		if err != nil || event.Ref != ref {
			t.Errorf("got %d bytes, %v", len(event.Ref), err)
		}
		return
	}
	t.Error("the watch yielded nothing")
}

func TestClient_WatchEvents_ends(t *testing.T) {
	t.Parallel()
	for code, answers := range map[gitshelf.Code][]http.HandlerFunc{
		gitshelf.ErrUnavailable:     {hangUp},
		gitshelf.ErrForbidden:       {stream(event(1)), problem(gitshelf.ErrForbidden, "")},
		gitshelf.ErrUnauthenticated: {stream(streamError(gitshelf.ErrUnauthenticated))},
		gitshelf.ErrInternal:        {stream("data: {\n\n")},
	} {
		_, err := watchAll(t, serve(t, answers...).client(t), 0)
		_ = wantRefusal(t, err, code, "")
	}
}

func TestClient_WatchEvents_carriesOnWithARotatedToken(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	writeFile(t, file, "old")
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		writeFile(t, file, "new")
		stream(event(1), streamError(gitshelf.ErrUnauthenticated))(w, r)
	}, stream(event(2), streamError(gitshelf.ErrUnauthenticated)))
	seen, err := watchAll(t, newClient(t, client.Config{URL: server.URL, TokenFile: file}), 0)
	_ = wantRefusal(t, err, gitshelf.ErrUnauthenticated, "refused")
	if tokens := server.seen("Authorization"); !slices.Equal(seen, []int64{1, 2}) || !slices.Equal(tokens, []string{"Bearer old", "Bearer new"}) {
		t.Errorf("saw %v with %q", seen, tokens)
	}
}
