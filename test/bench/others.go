package main

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/testkit/giteatest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// backendVariable makes this program the front of git http-backend, in a process
// of its own so that its CPU can be counted.
const backendVariable = "GITSHELF_BENCH_BACKEND"

func serveBackend(root string) {
	git, err := exec.LookPath("git")
	var listener net.Listener
	if err == nil {
		listener, err = net.FileListener(os.NewFile(3, "listener"))
	}
	if err == nil {
		server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{
			"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=acme", "GIT_CONFIG_NOSYSTEM=1",
		}}}
		err = server.Serve(listener)
	}
	fmt.Fprintln(os.Stderr, "bench:", err)
	os.Exit(1)
}

func backendPeer(t testing.TB) peer {
	root := testbed.NewRepo(t)
	root.Git("init", "--quiet", "--bare", "app.git")
	// As durable as gitshelf: an acknowledged push survives a power cut.
	root.Git("-C", "app.git", "config", "core.fsync", "committed,reference")
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	socket, err := listener.File()
	check(t, err)
	self, err := os.Executable()
	check(t, err)
	front := exec.Command(self)
	front.Env, front.ExtraFiles = append(os.Environ(), backendVariable+"="+root.Dir), []*os.File{socket}
	check(t, front.Start())
	t.Cleanup(func() { _, _, _, _ = front.Process.Kill(), front.Wait(), socket.Close(), listener.Close() })
	return peer{
		name: "http-backend", url: "http://" + listener.Addr().String() + "/app.git", pid: front.Process.Pid,
		authorization: func(string) string { return "Bearer unchecked" },
	}
}

func giteaPeer(t testing.TB) peer {
	gitea := giteatest.Start(t, "http")
	gitea.Call(t, http.MethodPost, "/user/repos", `{"name": "app", "private": true, "default_branch": "main"}`)
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("acme:"+gitea.NewToken(t).SHA1))
	return peer{name: "Gitea", url: gitea.URL + "/acme/app.git", pid: gitea.PID, authorization: func(string) string { return basic }}
}
