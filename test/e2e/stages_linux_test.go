package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// stage is a client that has got so far, and then neither sends nor reads.
type stage func(c capped) io.Closer

func (c capped) connect(address, sent string) io.Closer {
	conn := must(net.Dial("tcp", address))(c.t)
	c.t.Cleanup(func() { _ = conn.Close() })
	must(io.WriteString(conn, sent))(c.t)
	return conn
}

// partly sends a request but for its last bytes.
func (c capped) partly(method, path, body string, missing int) io.Closer {
	var whole strings.Builder
	request := c.request(method, path, body)
	must(0, request.Write(&whole))(c.t)
	return c.connect(request.Host, whole.String()[:whole.Len()-missing])
}

// partlyOverSSH starts a command, and sends it that much.
func (c capped) partlyOverSSH(service, version, sent string) io.Closer {
	client := c.dial()
	session := must(client.NewSession())(c.t)
	input := must(session.StdinPipe())(c.t)
	must(session.StdoutPipe())(c.t)
	must(0, session.Setenv("GIT_PROTOCOL", "version="+version))(c.t)
	must(0, session.Start(service+" "+c.name))(c.t)
	must(io.WriteString(input, sent))(c.t)
	return client
}

// stagesOf needs a tip whose file noise no buffer on the way can hold. The
// server waits long for the patient ones, which only hang up.
func stagesOf(tip string) (stalling, patient []stage) {
	const post = http.MethodPost
	commands, fetch := command(zeros, tip, "refs/heads/x"), uncachedFetch(tip)
	fetchV2 := packet("command=fetch\n") + "0001" + strings.Replace(fetch, "\n0000", "\n", 1) + "0000"
	p := new(rawPack)
	p.blob(noise(1, 300<<10))
	push, large := commands+p.String(), xs(300<<10)
	return []stage{
			func(c capped) io.Closer { return c.connect(strings.TrimPrefix(c.URL, "http://"), "") },
			func(c capped) io.Closer { return c.partly(http.MethodGet, "/healthz", "", 10) },
			func(c capped) io.Closer { return c.partly(post, c.git("/git-receive-pack"), commands, 10) },
			func(c capped) io.Closer {
				return c.partly(post, c.git("/git-receive-pack"), push, len(push)-len(commands))
			},
			func(c capped) io.Closer { return c.partly(post, c.git("/git-receive-pack"), push, 500) },
			func(c capped) io.Closer { return c.partly(post, c.git("/git-receive-pack"), push, len(push)-500) },
			func(c capped) io.Closer { return c.partly(post, c.git("/git-upload-pack"), fetch, 10) },
			func(c capped) io.Closer { return c.partly(post, c.git("/git-upload-pack"), fetch, 0) },
			func(c capped) io.Closer { return c.partly(post, c.api("/tokens"), "{}", 1) },
			func(c capped) io.Closer { return c.partly(post, c.api("/commits"), large, 10) },
			func(c capped) io.Closer { return c.partly(http.MethodGet, c.api("/files/noise"), "", 0) },
			func(c capped) io.Closer { return c.partly(post, c.git("/info/lfs/objects/batch"), "{}", 1) },
			func(c capped) io.Closer { return c.partly(http.MethodPut, c.lfsObject(large), large, 10) },
			func(c capped) io.Closer { return c.partly(post, c.cockpit("/new"), large, 10) },
			func(c capped) io.Closer { return c.connect(c.sshAddress, "SSH-2.0-") },
			func(c capped) io.Closer { return c.dial() },
			func(c capped) io.Closer { return c.partlyOverSSH("git-receive-pack", "0", commands[:50]) },
			func(c capped) io.Closer { return c.partlyOverSSH("git-receive-pack", "0", push[:500]) },
			func(c capped) io.Closer { return c.partlyOverSSH("git-receive-pack", "0", push[:len(push)-500]) },
			func(c capped) io.Closer { return c.partlyOverSSH("git-upload-pack", "0", "") },
			func(c capped) io.Closer { return c.partlyOverSSH("git-upload-pack", "2", fetchV2[:500]) },
			func(c capped) io.Closer { return c.partlyOverSSH("git-upload-pack", "2", fetchV2) },
		}, []stage{
			func(c capped) io.Closer { return c.partlyOverSSH("git-receive-pack", "0", "") },
			func(c capped) io.Closer { return c.partlyOverSSH("git-receive-pack", "0", commands) },
			func(c capped) io.Closer { return c.partlyOverSSH("git-upload-pack", "2", "") },
			func(c capped) io.Closer {
				request := c.request(http.MethodGet, c.api("/events"), "")
				request.Header.Set("Accept", "text/event-stream")
				return must(http.DefaultClient.Do(request))(c.t).Body //nolint:bodyclose // the caller does
			},
		}
}

func TestLimits_clientsThatStallOrHangUpLeaveNothing(t *testing.T) {
	for name, stall := range map[string]string{"hang up": "1h", "stall": "3s"} {
		t.Run(name, func(t *testing.T) {
			server := startCapped(t, "--stall-timeout", stall, "--max-git-processes", "32")
			c, p := server.fresh(t, plain), new(rawPack)
			tip := p.commit(p.at("noise", p.blob(noise(0, 12<<20))), "Noise")
			must(0, c.pushCommit(p, tip))(t)
			stages, patient := stagesOf(tip.id)
			if name == "hang up" {
				stages = append(stages, patient...)
			}
			before := c.holdings()

			// Three of each, so that one that leaks passes the allowance of two.
			var clients []io.Closer
			for _, begin := range stages {
				clients = append(clients, begin(c), begin(c), begin(c))
			}
			if name == "hang up" {
				testbed.Eventually(t, "git runs, and packs arrive", func() bool { h := c.holdings(); return h.children >= 3 && h.litter >= 9 })
				server.stillServes()
				for _, client := range clients {
					_ = client.Close()
				}
			}
			c.awaitHoldings(before, holdings{goroutines: 2, sockets: 2, files: 8})
			equal(t, "the number of pushes", len(c.pushes()), 1)
			lacks(t, c.Log(), "level=ERROR")
			if name == "stall" {
				contains(t, c.Log(), fmt.Sprint("nothing for ", stall))
				must(c.get(c.api("/files/noise")))(t)
			}
		})
	}
}
