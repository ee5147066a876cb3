package gitserver_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

type requestLine struct {
	Level, Msg, Method, Path, Route, Demand, Error string
	TokenID                                        string `json:"token_id"`
	Status                                         int
}

func TestAccessLog_oneLineForEachRequest(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	token := s.Mint(t, servertest.Project, "fix", gitshelf.AccessRead)
	const path, route = servertest.ProjectPath, "/api/v1/projects/{org}/{name}"
	s.Do(t, token.Token, "GET", path+"?private=1", "")
	s.Do(t, token.Token, "DELETE", path, "")
	s.Do(t, "", "GET", "/healthz", "")
	s.Web.Close() // it waits for the handlers, and so for their lines

	var got []requestLine
	for text := range strings.Lines(s.Log.String()) {
		var line requestLine
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatal(err)
		}
		if line.Msg == "request" {
			got = append(got, line)
		}
	}
	want := []requestLine{
		{"INFO", "request", "GET", path, route, "fix", "", token.ID, 200},
		{"INFO", "request", "DELETE", path, route, "fix", "a demand token cannot manage a project or its members", token.ID, 403},
		{"DEBUG", "request", "GET", "/healthz", "/healthz", "", "", "", 200},
	}
	if len(got) != len(want) {
		t.Fatalf("got %+v", got)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("got  %+v\nwant %+v", got[i], want[i])
		}
	}
}

func TestAccessLog_noTokenInLogsOrMetrics(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	secrets := []string{servertest.Admin, s.Mint(t, servertest.Project, "fix", gitshelf.AccessWrite).Token}
	for _, secret := range secrets {
		s.Do(t, secret, "GET", servertest.ProjectPath+"/events?token="+secret, "")
		s.Do(t, secret+"x", "GET", servertest.ProjectPath, "")
		s.Do(t, servertest.Admin, "DELETE", servertest.ProjectPath+"/tokens/"+secret, "")
		s.Do(t, servertest.Admin, "GET", servertest.ProjectPath+"/tree?ref="+secret, "")
		s.Do(t, secret, secret, "/"+secret, "")
		git := s.Request(t, "", "GET", "/acme/app.git/info/refs?service=git-upload-pack", nil)
		git.SetBasicAuth(secret, secret)
		s.Send(t, git)
	}
	metrics := s.Do(t, "", "GET", "/metrics", "").Body
	s.Web.Close()
	if got := strings.Count(s.Log.String(), `"msg":"request"`); got != 13 {
		t.Errorf("%d requests were logged", got)
	}
	for _, secret := range secrets {
		for _, part := range strings.Split(secret, ".") {
			if strings.Contains(s.Log.String()+metrics, part) {
				t.Errorf("%q is in:\n%s", part, s.Log)
			}
		}
	}
}

func TestMetrics_labelsAreBounded(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	s.Do(t, servertest.Admin, "GET", servertest.ProjectPath, "")
	s.Do(t, servertest.Admin, "BREW", "/api/coffee", "")
	s.Do(t, servertest.Admin, "GET", "/acme/coffee.git/info/refs?service=git-upload-pack", "")
	metrics := s.Do(t, "", "GET", "/metrics", "").Body
	for _, want := range []string{
		`gitshelf_http_requests_total{method="GET",route="/api/v1/projects/{org}/{name}",status="200"} 1`,
		`gitshelf_http_request_duration_seconds_count{method="other",route="other",status="404"} 1`,
		"\ngitshelf_git_processes_running ", "\ngitshelf_git_processes_waiting ", "\ngo_goroutines ",
	} {
		if !strings.Contains(metrics, want) {
			t.Errorf("no %s", want)
		}
	}
	for _, unwanted := range []string{"BREW", "coffee", "acme"} {
		if strings.Contains(metrics, unwanted) {
			t.Errorf("a label holds %q", unwanted)
		}
	}
}
