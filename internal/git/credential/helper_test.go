package credential_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/git/credential"
	"github.com/gitshelf/gitshelf/internal/testkit/texttest"
)

const (
	ownRequest = "protocol=https\nhost=git.example\n\n"
	answer     = "username=gitshelf\npassword=s3cret\n"
)

func tokenFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func run(request string, args ...string) (string, error) {
	var stdout strings.Builder
	err := credential.Run(args, strings.NewReader(request), &stdout)
	return stdout.String(), err
}

func TestRun_answersOnlyItsOwnServer(t *testing.T) {
	file := tokenFile(t, "s3cret")
	for _, c := range []struct{ server, protocol, host, want string }{
		{"https://git.example", "https", "git.example", answer},
		{"https://git.example/", "https", "GIT.Example:443", answer},
		{"HTTPS://Git.Example:443/prefix", "https", "git.example", answer},
		{"http://[::1]:8080", "http", "[::1]:8080", answer},
		{"http://git.example:80", "http", "git.example", answer},
		{"https://git.example", "http", "git.example", ""},
		{"https://git.example", "http", "git.example:443", ""},
		{"https://git.example", "https", "git.example:8443", ""},
		{"https://git.example", "https", "git.example.other.example", ""},
		{"https://git.example", "https", "sub.git.example", ""},
		{"https://shelf.example", "https", "\u017fhelf.example", ""},
		{"https://git.example", "https", "", ""},
	} {
		request := "capability[]=authtype\nprotocol=" + c.protocol + "\nhost=" + c.host + "\n"
		got, err := run(request, "--url", c.server, "--token-file", file, "get")
		if err != nil || got != c.want {
			t.Errorf("%s asked for %s://%s: got %q, %v; want %q", c.server, c.protocol, c.host, got, err, c.want)
		}
	}
}

func TestRun_readsFilesAsEditorsSaveThem(t *testing.T) {
	t.Setenv(credential.URLVariable, "https://git.example")
	for _, content := range []string{
		"s3cret\n", "s3cret\r\n", "\uFEFFs3cret\r\n\r\n", "  s3cret ", texttest.UTF16("s3cret\r\n"),
	} {
		t.Setenv(credential.TokenFileVariable, tokenFile(t, content))
		if got, err := run(ownRequest, "get"); err != nil || got != answer {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
}

func TestRun_unusableFileStopsGitWithAFix(t *testing.T) {
	for want, file := range map[string]string{
		"does not exist": filepath.Join(t.TempDir(), "absent"),
		"is empty":       tokenFile(t, "\n"),
		"on one line":    tokenFile(t, "s3cret\nhost=other.example\n"),
		"is a directory": t.TempDir(),
	} {
		got, err := run(ownRequest, "--url", "https://git.example", "--token-file", file, "get")
		if err == nil || got != "quit=1\n" {
			t.Fatalf("%s: got %q, %v", want, got, err)
		}
		if text := err.Error(); !strings.Contains(text, want) || !strings.Contains(text, "\nfix: ") || strings.Contains(text, "s3cret") {
			t.Errorf("%s: error is %q", want, text)
		}
	}
}

func TestRun_ignoresOtherActions(t *testing.T) {
	file := tokenFile(t, "s3cret")
	for _, action := range []string{"store", "erase", "capability"} {
		got, err := run("protocol=https\nhost=git.example\npassword=other\n", "--url", "https://git.example", "--token-file", file, action)
		if err != nil || got != "" {
			t.Errorf("%s: got %q, %v", action, got, err)
		}
	}
	if token, err := credential.ReadToken(file); err != nil || token != "s3cret" {
		t.Errorf("the file now gives %q, %v", token, err)
	}
}

func TestRun_refusesBadArguments(t *testing.T) {
	t.Setenv(credential.URLVariable, "")
	t.Setenv(credential.TokenFileVariable, tokenFile(t, "s3cret"))
	for _, args := range [][]string{
		{},
		{"get"},
		{"--token=s3cret", "get"},
		{"--url", "git.example", "get"},
		{"--url", "https://me:s3cret@git.example", "get"},
		{"--url", "https://me:s3cret/@git.example", "get"},
		{"--url", "https://git.example?token=s3cret", "get"},
	} {
		got, err := run(ownRequest, args...)
		if err == nil || got != "" || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %q, %v", args, got, err)
		}
	}
}
