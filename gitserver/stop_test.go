package gitserver_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

func TestServer_Drain_failsOnlyReadiness(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	if got := s.Do(t, "", "GET", "/readyz", "").Status; got != http.StatusOK {
		t.Errorf("/readyz before: %d", got)
	}
	s.Drain()
	for path, want := range map[string]int{"/readyz": 503, "/healthz": 200, servertest.ProjectPath: 200} {
		if got := s.Do(t, servertest.Admin, "GET", path, "").Status; got != want {
			t.Errorf("%s: %d, want %d", path, got, want)
		}
	}
}

func TestServer_WatchEvents_endsWhenTheServerStops(t *testing.T) {
	for name, stop := range map[string]func(*gitserver.Server){
		"Drain": (*gitserver.Server).Drain,
		"Close": func(server *gitserver.Server) { closeServer(t, server) },
	} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t, gitserver.Config{})
			var last error
			for _, last = range s.WatchEvents(t.Context(), servertest.Project, 0) {
				stop(s.Server)
			}
			if !errors.Is(last, gitshelf.ErrUnavailable) {
				t.Errorf("ended with %v", last)
			}
		})
	}
}

func TestServer_Close_refusesLaterCalls(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	closeServer(t, s.Server)
	if _, err := s.ListProjects(t.Context()); !errors.Is(err, gitshelf.ErrUnavailable) {
		t.Errorf("in process: %v", err)
	}
	servertest.Problem(t, s.Do(t, servertest.Admin, "GET", servertest.ProjectPath, ""), http.StatusServiceUnavailable)
}
