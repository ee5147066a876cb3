package lfshttp

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestBaseURL(t *testing.T) {
	const public = "https://git.example.com/shelf"
	viaProxy := http.Header{"X-Forwarded-For": {"192.0.2.1"}, "X-Forwarded-Proto": {"https"}}
	for name, test := range map[string]struct {
		reached, public, want string
		header                http.Header
		http10                bool
	}{
		"no public URL":         {reached: "https://a.example:8443", want: "https://a.example:8443"},
		"the public host":       {reached: "http://GIT.example.com", public: public, want: public},
		"a proxy drops a port":  {reached: "http://git.example.com", public: "https://git.example.com:8443", want: "https://git.example.com:8443"},
		"a cluster's own name":  {reached: "http://gitshelf.svc:7420", public: public, want: "http://gitshelf.svc:7420"},
		"another port":          {reached: "http://git.example.com:7420", public: public, want: "http://git.example.com:7420"},
		"a proxy rewrites Host": {reached: "http://127.0.0.1:7420", header: viaProxy, public: public, want: public},
		"a bare nginx":          {reached: "http://127.0.0.1:7420", http10: true, public: public, want: public},
		"only a local URL":      {reached: "http://a.example", header: viaProxy, public: "http://127.0.0.1:7420", want: "https://a.example"},
		"a proxy's other name": {
			reached: "http://127.0.0.1:7420", public: public, want: "https://b.example",
			header: http.Header{"X-Forwarded-Host": {"b.example, inner"}, "X-Forwarded-Proto": {"https"}},
		},
	} {
		r := httptest.NewRequest(http.MethodPost, test.reached+"/", nil)
		r.Header = test.header
		if test.http10 {
			r.ProtoMinor = 0
		}
		if got := baseURL(r, test.public); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
