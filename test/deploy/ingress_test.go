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

// startTraefik runs an Ingress controller for one namespace, and returns its URL.
func startTraefik(t *testing.T, cluster *clustertest.Cluster, namespace string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	address := listener.Addr().String()
	_ = listener.Close()
	log := filepath.Join(t.TempDir(), "log")
	traefik := cluster.Command(testbed.Need(t, "traefik"), "--global.checkNewVersion=false", "--log.filePath="+log,
		"--entryPoints.web.address="+address, "--providers.kubernetesIngress.namespaces="+namespace)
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
	return fmt.Sprintf("http://localhost:%d", listener.Addr().(*net.TCPAddr).Port)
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

func TestIngress_takesALargePushAndHidesMetrics(t *testing.T) {
	cluster := clustertest.Use(t)
	cluster.NeedNodes(t)
	space := cluster.Namespace(t, "ingress")
	outside := startTraefik(t, cluster, space.Name)
	release := space.Install(t, serverAlone+"ingress: {enabled: true, host: localhost}")
	clustertest.Eventually(t, "the Ingress leads to the server", func() error { return answers(outside+"/readyz", http.StatusOK) })

	for url, want := range map[string]int{
		release.URL + "/metrics": http.StatusOK,
		outside + "/metrics":     http.StatusBadGateway,
		outside + "/metrics?a=b": http.StatusBadGateway,
		outside + "/%6detrics":   http.StatusBadGateway,
	} {
		if err := answers(url, want); err != nil {
			t.Error(err)
		}
	}

	// An organisation may be called metrics.
	must(release.API.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: "metrics/big", Kind: gitshelf.KindPlain}))(t)
	noise := make([]byte, 20<<20)
	rand.Read(noise)
	repo := testbed.NewRepo(t)
	repo.Git("init")
	repo.Git("config", "--global", "http.extraHeader", "Authorization: Bearer "+release.AdminToken)
	commit := repo.Save("noise", string(noise))
	repo.Git("push", outside+"/metrics/big.git", "main")
	contains(t, repo.Git("ls-remote", release.URL+"/metrics/big.git"), commit)
}
