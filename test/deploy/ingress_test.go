package deploy

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// startTraefik runs one of its providers for one namespace, and returns its port.
func startTraefik(t *testing.T, cluster *clustertest.Cluster, provider, namespace string) int {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	address := listener.Addr().String()
	_ = listener.Close()
	log := filepath.Join(t.TempDir(), "log")
	traefik := cluster.Command(testbed.Need(t, "traefik"), "--global.checkNewVersion=false", "--log.filePath="+log,
		"--entryPoints.web.address="+address, "--providers."+provider+".namespaces="+namespace)
	if err := traefik.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = traefik.Process.Kill()
		_ = traefik.Wait()
		if said, _ := os.ReadFile(log); t.Failed() {
			t.Logf("Traefik's log:\n%s", said)
		}
	})
	return listener.Addr().(*net.TCPAddr).Port
}

func answers(url string, want int) error {
	answer, err := http.Get(url)
	if err != nil {
		return err
	}
	if answer.StatusCode != want {
		err = fmt.Errorf("%s: got %s, want %d", url, answer.Status, want)
	}
	_ = answer.Body.Close()
	return err
}

const gateway = `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: traefik}, spec: {controllerName: traefik.io/gateway-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: public}, spec: {gatewayClassName: traefik, listeners: [{name: web, protocol: HTTP, port: %d}]}}
`

func TestIngressAndHTTPRoute_takeALargePushAndHideMetrics(t *testing.T) {
	cluster := clustertest.Use(t)
	cluster.Define(t, "gateway-api")
	space := cluster.Namespace(t, "ingress")
	ingress, route := startTraefik(t, cluster, "kubernetesIngress", space.Name), startTraefik(t, cluster, "kubernetesGateway", space.Name)
	space.Apply(t, fmt.Sprintf(gateway, route))
	release := space.Install(t, serverAlone+"ingress: {enabled: true, host: localhost}\nhttpRoute: {enabled: true, host: localhost, parentRefs: [{name: public}]}")
	if err := answers(release.URL+"/metrics", http.StatusOK); err != nil {
		t.Error(err)
	}
	t.Run("Ingress", func(t *testing.T) { checkWayIn(t, release, ingress, http.StatusBadGateway) })
	t.Run("HTTPRoute", func(t *testing.T) { checkWayIn(t, release, route, http.StatusServiceUnavailable) })
}

func checkWayIn(t *testing.T, release *clustertest.Release, port, hidden int) {
	outside, project := fmt.Sprintf("http://localhost:%d", port), fmt.Sprintf("metrics/big-%d", port)
	clustertest.Eventually(t, "it leads to the server", func() error { return answers(outside+"/readyz", http.StatusOK) })
	for _, path := range []string{"/metrics", "/metrics?a=b", "/%6detrics"} {
		if err := answers(outside+path, hidden); err != nil {
			t.Error(err)
		}
	}

	// An organisation may be called metrics.
	must(release.API.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: project, Kind: gitshelf.KindPlain}))(t)
	noise := make([]byte, 20<<20)
	rand.Read(noise)
	repo := testbed.NewRepo(t)
	repo.Git("init")
	repo.Git("config", "--global", "http.extraHeader", "Authorization: Bearer "+release.AdminToken)
	commit := repo.Save("noise", string(noise))
	repo.Git("push", outside+"/"+project+".git", "main")
	contains(t, repo.Git("ls-remote", release.URL+"/"+project+".git"), commit)
}
