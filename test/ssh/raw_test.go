package ssh_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// hostKeyCheck accepts the key that OpenSSH has recorded.
func (u *user) hostKeyCheck() ssh.HostKeyCallback {
	u.t.Helper()
	if _, err := os.Stat(u.knownHosts); err != nil {
		u.ssh(nil)
	}
	return must(knownhosts.New(u.knownHosts))(u.t)
}

func (u *user) signer() ssh.Signer {
	return must(ssh.ParsePrivateKey(must(os.ReadFile(u.keyFile))(u.t)))(u.t)
}

// dial connects with Go's client, which a test can stop in mid-command.
func (u *user) dial() *ssh.Client {
	u.t.Helper()
	config := &ssh.ClientConfig{User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(u.signer())}, HostKeyCallback: u.hostKeyCheck()}
	client := must(ssh.Dial("tcp", u.server.address.Host, config))(u.t)
	u.t.Cleanup(func() { _ = client.Close() })
	return client
}

// exchange is a git command that has sent its advertisement.
type exchange struct {
	*ssh.Session
	t      *testing.T
	in     io.WriteCloser
	out    io.Reader
	stderr bytes.Buffer
}

func begin(t *testing.T, client *ssh.Client, command, version string) *exchange {
	t.Helper()
	x := &exchange{t: t, Session: must(client.NewSession())(t)}
	x.in, x.out, x.Stderr = must(x.StdinPipe())(t), must(x.StdoutPipe())(t), &x.stderr
	check(t, x.Setenv("GIT_PROTOCOL", "version="+version))
	check(t, x.Start(command))
	x.readSection()
	return x
}

// readSection returns the packets before the next flush.
func (x *exchange) readSection() string {
	x.t.Helper()
	var text strings.Builder
	for packets := pktline.NewScanner(x.out); packets.Scan(); text.Write(packets.Bytes()) {
		if len(packets.Bytes()) == 0 {
			return text.String()
		}
	}
	x.t.Fatalf("the answer ended early: %v: %s", x.Wait(), &x.stderr)
	return ""
}

func (x *exchange) send(text string) {
	x.t.Helper()
	must(io.WriteString(x.in, text))(x.t)
}

func (x *exchange) refused(wants ...string) {
	x.t.Helper()
	if err := x.Wait(); err == nil {
		x.t.Error("the command succeeded")
	}
	contains(x.t, x.stderr.String(), wants...)
}

func packet(line string) string { return fmt.Sprintf("%04x%s\n", len(line)+5, line) }

var listRefs = packet("command=ls-refs") + "0000"

// wantPack is too long for the pack cache, so its client paces git.
func wantPack(version, commit string) string {
	if version == "2" {
		return packet("command=fetch") + "0001" + strings.Repeat(packet("want "+commit), 1000) + packet("done") + "0000"
	}
	return packet("want "+commit+" side-band-64k") + "0000" + packet("done")
}

func createBranch(commit string) string {
	return packet(plumbing.ZeroHash.String()+" "+commit+" refs/heads/new\x00report-status") + "0000"
}

// halfAPack starts a blob with more empty blocks than the server keeps in memory, and never ends it.
var halfAPack = "PACK\x00\x00\x00\x02\x00\x00\x00\x01" + "\x31\x78\x01" + strings.Repeat("\x00\x00\x00\xff\xff", 50_000)
