// Package login logs in with the real binary at a real OpenID provider, and then
// uses real git, all over HTTPS under a private certificate authority.
package login

import (
	"bufio"
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var developer = oidctest.User{
	Subject: "u1", Name: "Test Developer", Email: "developer@example.com", Verified: true, Groups: []string{"engineering"},
}

// platform is an issuer, and a server whose shelf acme/app the developer's group may write.
type platform struct {
	*testbed.Server
	t      *testing.T
	issuer *oidctest.Provider
	admin  *client.Client
	// transport trusts the server and the issuer.
	transport http.RoundTripper
}

func newPlatform(t *testing.T) platform {
	t.Parallel()
	return startPlatform(t, true)
}

func startPlatform(t *testing.T, withOIDC bool) platform {
	issuer := oidctest.StartTLS(t)
	if !withOIDC {
		return startPlatformAt(t, issuer, testbed.Options{})
	}
	return startPlatformAt(t, issuer, testbed.Options{Flags: issuer.Flags()})
}

func startPlatformAt(t *testing.T, issuer *oidctest.Provider, options testbed.Options) platform {
	p := platform{t: t, issuer: issuer}
	// Every httptest server has the certificate that is in the issuer's CA file.
	web := httptest.NewTLSServer(nil)
	defer web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	expect.NoError(t, err)
	keyFile := filepath.Join(t.TempDir(), "key.pem")
	expect.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))

	options.Flags = append(options.Flags,
		"--project", "acme/app", "--tls-cert", p.issuer.CAFile, "--tls-key", keyFile, "--ca-file", p.issuer.CAFile)
	p.Server, p.transport = testbed.Start(t, options), web.Client().Transport
	p.admin, err = client.New(client.Config{URL: p.URL, Token: testbed.AdminToken, HTTPClient: web.Client()})
	expect.NoError(t, err)
	_, err = p.admin.SetMember(t.Context(), "acme", client.Grantee{Group: "engineering"}, gitshelf.AccessWrite)
	expect.NoError(t, err)
	return p
}

// personalToken adds a person who may write in acme.
func (p platform) personalToken(email string) gitshelf.IssuedToken {
	ctx := p.t.Context()
	_, err := p.admin.AddPerson(ctx, gitshelf.AccountRequest{Name: "Test Author", Email: email})
	expect.NoError(p.t, err)
	_, err = p.admin.SetMember(ctx, "acme", client.Grantee{Person: email}, gitshelf.AccessWrite)
	expect.NoError(p.t, err)
	token, err := p.admin.CreatePersonalToken(ctx, email, client.SecretRequest{})
	expect.NoError(p.t, err)
	return token
}

// laptop is the developer's own machine, where no variable names a server or an authority.
type laptop struct {
	*testbed.Repo
	t      *testing.T
	server string
	issuer *oidctest.Provider
	// visit is what the person does with an address of the issuer that a command prints.
	visit func(page string) error
}

func (p platform) laptop() *laptop {
	l := &laptop{Repo: testbed.NewRepo(p.t), t: p.t, server: p.URL, issuer: p.issuer}
	l.visit = func(page string) error { return l.issuer.Approve(page, developer) }
	l.Env = append(l.Env, "XDG_CONFIG_HOME="+filepath.Join(l.Home, "my config"))
	l.Git("config", "--global", "user.email", developer.Email)
	return l
}

// loggedIn returns a laptop after a login and a plain clone.
func (p platform) loggedIn() *laptop {
	l := p.laptop()
	l.succeed(l.login(p.URL))
	l.Git("clone", "--quiet", p.CloneURL("acme/app"), ".")
	return l
}

// login is the command as typed on a machine with a browser, which notes the page that it is given.
func (l *laptop) login(args ...string) *exec.Cmd {
	// Each has its own file, since the last login's browser may still be running.
	browser := filepath.Join(l.t.TempDir(), "my browser")
	expect.NoError(l.t, durable.WriteFile(browser, []byte("#!/bin/sh\nprintf %s \"$1\" > \"$HOME/page\"\n"), 0o700))
	return with(l.gitshelf(append([]string{"login"}, args...)...), "BROWSER="+browser, "GITSHELF_CA_FILE="+l.issuer.CAFile)
}

func (l *laptop) gitshelf(args ...string) *exec.Cmd { return l.Command("gitshelf", args...) }

func with(cmd *exec.Cmd, variables ...string) *exec.Cmd {
	cmd.Env = slices.Concat(cmd.Env, variables)
	return cmd
}

func fed(cmd *exec.Cmd, input string) *exec.Cmd {
	cmd.Stdin = strings.NewReader(input)
	return cmd
}

// run returns stderr, then stdout.
func (l *laptop) run(cmd *exec.Cmd) (string, error) {
	l.t.Helper()
	var notices, results bytes.Buffer
	cmd.Stdout = &results
	stderr, err := cmd.StderrPipe()
	expect.NoError(l.t, err)
	expect.NoError(l.t, cmd.Start())
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		notices.WriteString(lines.Text() + "\n")
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, l.issuer.URL) {
			if err := l.visit(page); err != nil {
				l.t.Errorf("visit %s: %v", page, err)
				_ = cmd.Process.Kill()
			}
		}
	}
	err = cmd.Wait()
	return notices.String() + results.String(), err
}

func (l *laptop) succeed(cmd *exec.Cmd, want ...string) string {
	l.t.Helper()
	output, err := l.run(cmd)
	if err != nil {
		l.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	expect.Contains(l.t, output, want...)
	return output
}

func (l *laptop) fail(cmd *exec.Cmd, want ...string) string {
	l.t.Helper()
	output, err := l.run(cmd)
	if err == nil {
		l.t.Fatalf("%s should have failed:\n%s", cmd, output)
	}
	expect.Contains(l.t, output, want...)
	return output
}

func (l *laptop) loginsFile() string {
	found, err := filepath.Glob(filepath.Join(l.Home, "my config", "gitshelf", "logins.json"))
	expect.NoError(l.t, err)
	return append(found, filepath.Join(l.Home, "Library", "Application Support", "gitshelf", "logins.json"))[0]
}

// password returns what git would send to the server.
func (l *laptop) password() string {
	l.t.Helper()
	answer := l.succeed(fed(l.Command("git", "credential", "fill"), "url="+l.server+"\n"), "password=")
	_, password, _ := strings.Cut(answer, "password=")
	return strings.TrimSpace(password)
}
