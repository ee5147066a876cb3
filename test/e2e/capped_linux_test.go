package e2e

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const memoryCap = 400 << 20

// capped is a project on a server that dies when it passes memoryCap, as does
// each of its git processes.
type capped struct {
	project
	tmp, sshAddress, cookie string
	key                     ssh.Signer
	// viaSSH picks the transport of git's commands.
	viaSSH bool
}

func startCapped(t *testing.T, flags ...string) capped {
	t.Parallel()
	c := capped{tmp: t.TempDir(), key: newKey(t)}
	flags = append(flags, "--ssh-listen", "127.0.0.1:0")
	c.project = create(t, testbed.Start(t, testbed.Options{Measured: true, Flags: flags, Env: []string{"TMPDIR=" + c.tmp}}), "acme/app", gitshelf.KindShelf)
	c.setCap(memoryCap)

	c.sshAddress = must(url.Parse(must(c.API.Project(t.Context(), c.name))(t).SSHURL))(t).Host
	person := must(c.API.AddPerson(t.Context(), gitshelf.AccountRequest{Name: testbed.Person.Name, Email: testbed.Person.Email, Admin: true}))(t)
	must(0, c.addKey(person.ID, c.key))(t)
	signedIn := must(http.DefaultTransport.RoundTrip(c.request(http.MethodPost, "/-/sign-in", "token="+testbed.AdminToken)))(t) //nolint:bodyclose // it is, past must
	defer func() { _ = signedIn.Body.Close() }()
	for _, cookie := range signedIn.Cookies() {
		c.cookie += cookie.Name + "=" + cookie.Value + "; "
	}
	return c
}

func (c capped) setCap(size uint64) {
	must(0, unix.Prlimit(c.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: size, Max: 2 * memoryCap}, nil))(c.t)
}

func newKey(t *testing.T) ssh.Signer {
	_, private, err := ed25519.GenerateKey(nil)
	return must(ssh.NewSignerFromKey(must(private, err)(t)))(t)
}

func (c capped) addKey(person string, key ssh.Signer) error {
	return failed(c.API.AddKey(c.t.Context(), person, "", string(ssh.MarshalAuthorizedKey(key.PublicKey()))))
}

func failed[T any](_ T, err error) error { return err }

var serial atomic.Int64

// fresh returns a new project, in an organisation of its own.
func (c capped) fresh(t *testing.T, kind gitshelf.Kind) capped {
	c.project = create(t, c.Server, fmt.Sprintf("org%d/app", serial.Add(1)), kind)
	return c
}

// stillServes lands a push with real git, and reads it back.
func (c capped) stillServes() {
	a := c.agent("after")
	a.Save("memory/after.md", "# Still serving\n")
	a.Git("push")
	contains(c.t, c.admin().Read("MANIFEST.md"), "Still serving")
	lacks(c.t, c.Log(), "level=ERROR")
}

func (c capped) api(path string) string     { return "/api/v1/projects/" + c.name + path }
func (c capped) cockpit(path string) string { return "/-/p/" + c.name + path }
func (c capped) git(path string) string     { return "/" + c.name + ".git" + path }

// request acts as the admin, on the API, git's routes and the cockpit alike.
func (c capped) request(method, path, body string) *http.Request {
	request := must(http.NewRequest(method, c.URL+path, strings.NewReader(body)))(c.t)
	request.Header = http.Header{
		"Authorization": {"Bearer " + testbed.AdminToken}, "Cookie": {c.cookie},
		"Sec-Fetch-Site": {"same-origin"}, "Content-Type": {"application/x-www-form-urlencoded"},
	}
	if _, service, isGit := strings.Cut(path, ".git/git-"); isGit {
		request.Header.Set("Content-Type", "application/x-git-"+service+"-request")
	}
	return request
}

// send returns the answer, which is also the error of a refusal.
func send(request *http.Request) (string, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return string(answer), err
}

func (c capped) get(path string) (string, error) { return send(c.request(http.MethodGet, path, "")) }

func (c capped) submit(path, body string) error {
	return failed(send(c.request(http.MethodPost, path, body)))
}

func (c capped) dial() *ssh.Client {
	// The address is that of the process that this test started.
	config := &ssh.ClientConfig{User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(c.key)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}
	client := must(ssh.Dial("tcp", c.sshAddress, config))(c.t)
	c.t.Cleanup(func() { _ = client.Close() })
	return client
}

// run sends one whole request to one of git's services.
func (c capped) run(service, body string) (string, error) {
	if !c.viaSSH {
		return send(c.request(http.MethodPost, c.git("/"+service), body))
	}
	var stderr bytes.Buffer
	session := must(c.dial().NewSession())(c.t)
	session.Stdin, session.Stderr = strings.NewReader(body), &stderr
	answer, err := session.Output(service + " " + c.name)
	if err != nil {
		err = fmt.Errorf("%w: %s", err, &stderr)
	}
	return string(answer), err
}

// pushRefs points new refs at an object. Its error is the server's answer.
func (c capped) pushRefs(id, pack string, refs []string, options ...string) error {
	var body strings.Builder
	for i, ref := range refs {
		if i == 0 {
			ref += "\x00report-status side-band-64k push-options"
		}
		body.WriteString(packet(zeros + " " + id + " " + ref))
	}
	body.WriteString("0000")
	for _, option := range options {
		body.WriteString(packet(option))
	}
	answer, err := c.run("git-receive-pack", body.String()+"0000"+pack)
	if err == nil && slices.ContainsFunc(refs, func(ref string) bool { return !strings.Contains(answer, "ok "+ref) }) {
		err = errors.New(answer)
	}
	return err
}

// push lands a commit of root on main.
func (c capped) push(pack *rawPack, root item) error {
	var parents []item
	for _, ref := range must(c.API.ListRefs(c.t.Context(), c.name))(c.t) {
		parents = append(parents, item{id: ref.ID})
	}
	return c.pushCommit(pack, pack.commit(root, "Try", parents...))
}

func (c capped) pushCommit(pack *rawPack, commit item) error {
	return c.pushRefs(commit.id, pack.String(), []string{"refs/heads/main"})
}
