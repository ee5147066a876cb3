package remote

import (
	"crypto/ed25519"
	"net"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

func TestTrustHost_knowsGitHubUnlessToldOtherwise(t *testing.T) {
	_, _, github, _, _, err := ssh.ParseKnownHosts([]byte(githubHosts))
	if err != nil || ssh.FingerprintSHA256(github) != "SHA256:+DiY3wvvV6TuJJhbpZisF/zLDA0zPMSvHdkr4UvCOqU" {
		t.Fatalf("the built-in key lacks the fingerprint that GitHub publishes: %v", err)
	}
	public, _, _ := ed25519.GenerateKey(nil)
	other, _ := ssh.NewPublicKey(public)
	replaced := "github.com " + string(ssh.MarshalAuthorizedKey(other))
	for _, test := range []struct {
		knownHosts, address string
		key                 ssh.PublicKey
		trusted             bool
	}{
		{"", "github.com:22", github, true},
		{"", "ssh.github.com:443", github, true},
		{"", "github.com:22", other, false},
		{"", "git.example:22", github, false},
		{replaced, "github.com:22", other, true},
		{replaced, "github.com:22", github, false},
		{"@revoked * " + string(ssh.MarshalAuthorizedKey(github)), "github.com:22", github, false},
	} {
		s := overSSH{Dialer: Dialer{Scratch: func() (string, error) { return os.MkdirTemp(t.TempDir(), "") }}, Target: Target{KnownHosts: test.knownHosts}}
		var config ssh.ClientConfig
		if err := s.trustHost(&config, test.address); err != nil {
			t.Fatal(err)
		}
		if err := config.HostKeyCallback(test.address, &net.TCPAddr{IP: net.IPv6loopback}, test.key); (err == nil) != test.trusted {
			t.Errorf("%s with %q: got %v, want trusted to be %t", test.address, test.knownHosts, err, test.trusted)
		}
	}
}

func parse(t *testing.T, url string) Target {
	t.Helper()
	parsed, err := repourl.Parse(url)
	if err != nil {
		t.Fatal(err)
	}
	return Target{URL: parsed, Secret: gitshelf.MirrorSecret{GitHubApp: &gitshelf.GitHubApp{}}}
}

func TestInstallation_findsTheAPI(t *testing.T) {
	for url, want := range map[string]string{
		"https://github.com/acme/app.git":      "https://api.github.com",
		"https://github.example:8443/acme/app": "https://github.example:8443/api/v3",
	} {
		if got := (&overHTTPS{Target: parse(t, url)}).grant().App.API(); got != want {
			t.Errorf("%s: got %s", url, got)
		}
	}
}

func TestSSH_namesThePathAsGitDoes(t *testing.T) {
	for url, want := range map[string]string{
		"git@git.example:acme/app.git":       "acme/app.git",
		"git@git.example:/srv/app.git":       "/srv/app.git",
		"ssh://git@git.example/acme/app.git": "/acme/app.git",
		"ssh://git@git.example/~/app.git":    "~/app.git",
	} {
		if got := (&overSSH{Target: parse(t, url)}).path(); got != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
}

func TestScrubber_hidesASecretThatIsSplitOrCut(t *testing.T) {
	var s scrubber
	s.hide("open/sesame")
	if got := s.clean("a open\x00/ses\u202eame\r\nb open%2Fsesame"); got != "a *** b ***" {
		t.Errorf("got %q", got)
	}
	if got := s.clean(strings.Repeat("x", maxQuoted-5) + "open/sesame and more"); strings.Contains(got, "open") || !strings.HasSuffix(got, "…") {
		t.Errorf("got %q", got)
	}
}
