package rest_test

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

func streamRequest(t *testing.T, s *servertest.Server, token, query, lastEventID string) *http.Request {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	request := s.Request(t, token, "GET", app+"/events"+query, nil).WithContext(ctx)
	request.Header.Set("Accept", "application/json;q=0.5, text/event-stream")
	request.Header.Set("Last-Event-ID", lastEventID)
	return request
}

type eventStream struct{ lines *bufio.Scanner }

func openStream(t *testing.T, s *servertest.Server, request *http.Request) eventStream {
	t.Helper()
	response, err := s.Web.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	if got := response.Header.Get("Content-Type"); response.StatusCode != http.StatusOK || got != "text/event-stream" {
		t.Fatalf("status %d, type %q", response.StatusCode, got)
	}
	return eventStream{bufio.NewScanner(response.Body)}
}

// frame returns the lines of the next message, or none at a clean end.
func (s eventStream) frame(t *testing.T) (lines []string) {
	t.Helper()
	for s.lines.Scan() {
		switch line := s.lines.Text(); {
		case line == "" && lines != nil:
			return lines
		case line != "" && !strings.HasPrefix(line, ":"):
			lines = append(lines, line)
		}
	}
	if err := s.lines.Err(); err != nil {
		t.Fatal(err)
	}
	return nil
}

func (s eventStream) expect(t *testing.T, seq int64) {
	t.Helper()
	lines := s.frame(t)
	var event gitshelf.Event
	if len(lines) != 2 || lines[0] != "id: "+strconv.FormatInt(seq, 10) ||
		json.Unmarshal([]byte(strings.TrimPrefix(lines[1], "data: ")), &event) != nil || event.Seq != seq {
		t.Fatalf("got %q, want event %d", lines, seq)
	}
}

func TestStream_resumesAndFollows(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	s.Write(t, "rules/a.md", "a")
	s.Write(t, "rules/b.md", "b")
	byQuery := openStream(t, s, streamRequest(t, s, admin, "?after=1", ""))
	byHeader := openStream(t, s, streamRequest(t, s, admin, "?after=1", "2"))
	byQuery.expect(t, 2)
	live := s.Write(t, "rules/c.md", "c")
	for _, stream := range []eventStream{byQuery, byHeader} {
		stream.expect(t, 3)
		stream.expect(t, live.Seq)
	}
	servertest.Problem(t, s.Send(t, streamRequest(t, s, admin, "", "-1")), http.StatusBadRequest)
}

func TestStream_endsOnRevocation(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	token := s.Mint(t, servertest.Project, "watch", gitshelf.AccessRead)
	stream := openStream(t, s, streamRequest(t, s, token.Token, "?type=push", ""))
	if err := s.RevokeToken(t.Context(), servertest.Project, token.ID); err != nil {
		t.Fatal(err)
	}
	lines := stream.frame(t)
	var problem wire.Problem
	if len(lines) != 2 || lines[0] != "event: error" || json.Unmarshal([]byte(strings.TrimPrefix(lines[1], "data: ")), &problem) != nil ||
		problem.Code != gitshelf.ErrUnauthenticated || problem.Fix == "" {
		t.Fatalf("got %q", lines)
	}
	if lines := stream.frame(t); lines != nil {
		t.Errorf("after the refusal: %q", lines)
	}
}

func TestStream_endsOnDrain(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	stream := openStream(t, s, streamRequest(t, s, admin, "?after=1", ""))
	s.Drain()
	if lines := stream.frame(t); lines != nil {
		t.Errorf("got %q", lines)
	}
	servertest.Problem(t, s.Send(t, streamRequest(t, s, admin, "", "")), http.StatusServiceUnavailable)
}

func TestStream_idlingIsNoStall(t *testing.T) {
	const stall = 300 * time.Millisecond
	for name, http2 := range map[string]bool{"HTTP 1": false, "HTTP 2": true} {
		t.Run(name, func(t *testing.T) {
			s := *servertest.Start(t, gitserver.Config{Limits: gitserver.Limits{Stall: stall}})
			s.Web = httptest.NewUnstartedServer(s.Handler())
			s.Web.EnableHTTP2 = http2
			s.Web.StartTLS()
			t.Cleanup(s.Web.Close)
			stream := openStream(t, &s, streamRequest(t, &s, admin, "?after=1", ""))
			time.Sleep(3 * stall)
			stream.expect(t, s.Write(t, "rules/a.md", "a").Seq)
		})
	}
}
