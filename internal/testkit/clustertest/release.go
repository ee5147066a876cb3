package clustertest

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/client"
)

// ReleaseName also names the server's StatefulSet or Deployment, Service and
// Secret. The others are gitshelf-operator, gitshelf-cache and gitshelf-gc.
const ReleaseName = "gitshelf"

// Release is the chart, installed until the test ends. A cluster takes one
// with an operator at a time. The URLs and the rest are empty without a server.
type Release struct {
	*Namespace
	// InClusterURL is the server's Service, and URL is where the test reaches it.
	// Both outlast the server's pod.
	InClusterURL, URL string
	AdminToken        string
	// API acts as admin. It does not trust a test's own certificate authority.
	API *client.Client
}

// Chart returns `helm ARGS deploy/chart` with the tests' image and with values,
// which are YAML.
func (n *Namespace) Chart(values string, args ...string) *exec.Cmd {
	image := n.cluster.Image
	colon := strings.LastIndex(image, ":")
	cmd := n.Command("helm", append(args, Path("deploy/chart"), "--values", "-",
		"--set-string", "image.repository="+image[:max(colon, 0)]+",image.tag="+image[colon+1:])...)
	cmd.Stdin = strings.NewReader(values)
	return cmd
}

// Install installs the chart with values, which are YAML, and waits for its pods.
func (n *Namespace) Install(t testing.TB, values string) *Release {
	t.Helper()
	r := &Release{Namespace: n}
	n.Kubectl(t, "label", "--overwrite", "namespace", n.Name, "pod-security.kubernetes.io/enforce=privileged")
	if n.cluster.script != "" {
		n.provision(t, ReleaseName)
	}
	t.Cleanup(func() {
		n.explainFailure(t)
		r.Uninstall(t)
	})
	r.deploy(t, values)
	if service := n.Kubectl(t, "get", "service", ReleaseName, "--ignore-not-found", "--output",
		"jsonpath={.spec.ports[0].port} {.spec.ports[0].appProtocol}"); service != "" {
		r.connect(t, service)
	}
	r.Await(t)
	return r
}

// Upgrade replaces all the values, or installs again after Uninstall, and waits
// for the new pods. To replace a pod, change its podAnnotations.
func (r *Release) Upgrade(t testing.TB, values string) {
	t.Helper()
	r.deploy(t, values)
	r.Await(t)
}

// Uninstall removes the release, if it is there.
func (r *Release) Uninstall(t testing.TB) {
	t.Helper()
	Must(t, r.Command("helm", "uninstall", ReleaseName, "--ignore-not-found"))
	r.Kubectl(t, "wait", "pods", "--selector", "app.kubernetes.io/instance="+ReleaseName, "--for", "delete", "--timeout", patience.String())
}

// Await waits until all the release's pods are current and ready, and the server answers at URL.
func (r *Release) Await(t testing.TB) {
	t.Helper()
	r.Kubectl(t, "rollout", "status", "statefulset,deployment,daemonset", "--selector", "app.kubernetes.io/instance="+ReleaseName, "--timeout", patience.String())
	if r.URL == "" {
		return
	}
	web := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	Eventually(t, "the server answers", func() error {
		// A TLS server answers plain HTTP too, with a refusal.
		answer, err := web.Get(strings.Replace(r.URL, "https:", "http:", 1) + "/readyz")
		if err != nil {
			return err
		}
		return answer.Body.Close()
	})
}

func (r *Release) deploy(t testing.TB, values string) {
	t.Helper()
	Must(t, r.Chart(values, "upgrade", "--install", "--reset-values", ReleaseName))
}

func (r *Release) connect(t testing.TB, service string) {
	t.Helper()
	scheme := "http"
	port, protocol, secure := strings.Cut(service, " ")
	if secure {
		scheme = protocol
	}
	r.InClusterURL = fmt.Sprintf("%s://%s.%s.svc:%s", scheme, ReleaseName, r.Name, port)
	r.URL = r.InClusterURL
	if r.cluster.script == "" {
		r.URL = scheme + "://" + r.forward(t, port)
	}
	secret := r.Kubectl(t, "get", "statefulset,deployment", "--selector", "app.kubernetes.io/component=server", "--output",
		`jsonpath={..env[?(@.name=="GITSHELF_ADMIN_TOKEN")].valueFrom.secretKeyRef.name}`)
	r.AdminToken = r.Secret(t, secret, "admin-token")
	var err error
	r.API, err = client.New(client.Config{URL: r.URL, Token: r.AdminToken})
	check(t, err)
}

// forward keeps a loopback address leading to the server's Service. kubectl
// follows one pod, so it is started again whenever it ends.
func (r *Release) forward(t testing.TB, port string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	local := listener.Addr().(*net.TCPAddr)
	check(t, listener.Close())
	ctx, ended := t.Context(), make(chan struct{})
	t.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		for ; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
			_ = exec.CommandContext(ctx, "kubectl", "--kubeconfig", r.cluster.Kubeconfig, "--namespace", r.Name,
				"port-forward", "service/"+ReleaseName, fmt.Sprintf("%d:%s", local.Port, port)).Run()
		}
	}()
	return local.String()
}
