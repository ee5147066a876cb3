package serve

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

func TestServe_printsALinkThatWorksOnce(t *testing.T) {
	p := start(t, t.TempDir())
	link := regexp.MustCompile(`(http\S+)#(\S+)`).FindStringSubmatch(p.welcome)
	if link == nil {
		t.Fatalf("no link in:\n%s", p.welcome)
	}
	for _, want := range []int{http.StatusSeeOther, http.StatusUnauthorized} {
		request, err := http.NewRequest(http.MethodPost, link[1], strings.NewReader(url.Values{"secret": {link[2]}}.Encode()))
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{"Origin": {p.url}, "Content-Type": {"application/x-www-form-urlencoded"}}
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != want {
			t.Errorf("got %s, want %d", response.Status, want)
		}
	}
	if strings.Contains(read(t, p.logFile), link[2]) {
		t.Error("the log has the link's secret")
	}
}

func TestServe_keepsTheLinkOutOfACollectedLog(t *testing.T) {
	for _, flag := range []string{"--behind-proxy", "--public-url=https://git.example.com"} {
		p := start(t, t.TempDir(), flag)
		if strings.Contains(p.welcome, "/sign-in") || !strings.Contains(p.welcome, " cockpit --data ") {
			t.Errorf("with %s, want the command and no link in:\n%s", flag, p.welcome)
		}
	}
}
