// Package proxytest runs a real forward proxy, Tinyproxy.
package proxytest

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/giteatest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// Proxy asks for a password, and stops with the test.
type Proxy struct {
	// URL holds the user's name and Password.
	URL, Password string
	log           string
}

// Start listens on one of this machine's addresses.
func Start(t testing.TB, host string) *Proxy {
	program, dir, port := testbed.Need(t, "tinyproxy"), t.TempDir(), giteatest.FreePort().Port
	address := net.JoinHostPort(host, fmt.Sprint(port))
	p := &Proxy{Password: rand.Text(), log: filepath.Join(dir, "log")}
	p.URL = "http://egress:" + p.Password + "@" + address
	settings := filepath.Join(dir, "tinyproxy.conf")
	expect.NoError(t, os.WriteFile(settings, fmt.Appendf(nil, "Listen %s\nPort %d\nTimeout 600\nBasicAuth egress %s\nLogLevel Connect\nLogFile %q\n", host, port, p.Password, p.log), 0o600))
	process := exec.Command(program, "-d", "-c", settings)
	expect.NoError(t, process.Start())
	t.Cleanup(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	})
	testbed.Eventually(t, "the proxy listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return p
}

var requestLine = regexp.MustCompile(`(?m)Request \(file descriptor \d+\): (\S+ \S+) HTTP/`)

// Requests returns what it was asked so far, such as "CONNECT example.com:443".
func (p *Proxy) Requests(t testing.TB) (requests []string) {
	for _, line := range requestLine.FindAllStringSubmatch(string(expect.Value(os.ReadFile(p.log))(t)), -1) {
		requests = append(requests, line[1])
	}
	return requests
}
