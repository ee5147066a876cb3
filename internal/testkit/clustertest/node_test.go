package clustertest

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"testing"
	"time"
)

func TestCut_partsANodeFromTheRest(t *testing.T) {
	cluster := Use(t)
	listener, err := net.Listen("tcp", net.JoinHostPort(cluster.Host, "0"))
	check(t, err)
	server := http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()
	reach := func(node string) error {
		port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
		_, err := Output(cluster.OnNode(t, node, "busybox", "nc", "-w", "2", cluster.Host, port, "-e", "true"))
		return err
	}

	join := cluster.Cut(t, "node1")
	if reach("node1") == nil {
		t.Error("node1 still reaches the test")
	}
	Eventually(t, "node2 reaches the test", func() error { return reach("node2") })
	cluster.Kubectl(t, "wait", "node/node1", "--for", "condition=Ready=Unknown", fmt.Sprint("--timeout=", patience))
	join()
	Eventually(t, "node1 reaches the test", func() error { return reach("node1") })
}
