package deploy

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/pgtest"
	"github.com/gitshelf/gitshelf/internal/testkit/s3test"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// relay returns an address on host that leads to one on loopback, which pods cannot reach.
func relay(t *testing.T, host, loopback string) string {
	listener := must(net.Listen("tcp", net.JoinHostPort(host, "0")))(t)
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			pod, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", loopback)
			if err != nil {
				_ = pod.Close()
				continue
			}
			go pipe(pod, server)
			go pipe(server, pod)
		}
	}()
	return listener.Addr().String()
}

func TestServer_scaledOutOutlivesItsPods(t *testing.T) {
	cluster := clustertest.Use(t)
	database, store := pgtest.Start(t), s3test.Start(t)
	space := cluster.Namespace(t, "scaled")
	space.Kubectl(t, "label", "--overwrite", "namespace", space.Name, "pod-security.kubernetes.io/enforce=restricted")
	url := strings.Replace(database.NewDatabase(t), database.Address, relay(t, cluster.Host, database.Address), 1)
	space.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: stores}, stringData: {url: %q, AWS_ACCESS_KEY_ID: %q, AWS_SECRET_ACCESS_KEY: %q}}",
		url, s3test.AccessKey, store.SecretKey))
	release := space.Install(t, serverAlone+fmt.Sprintf(`server:
  replicas: 2
  projects: [acme/app]
  database: {existingSecret: stores}
  s3: {url: "s3://%s/cluster", endpoint: "http://%s", region: us-east-1, existingSecret: stores}`, s3test.Bucket, relay(t, cluster.Host, store.Address)))

	repo := testbed.NewRepo(t)
	repo.Git("config", "--global", "http.extraHeader", "Authorization: Bearer "+release.AdminToken)
	repo.Git("clone", release.URL+"/acme/app.git", ".")
	// Large enough to go to the bucket.
	noise := make([]byte, 300<<10)
	_, _ = rand.Read(noise)
	repo.Save("index/noise.bin", string(noise))
	repo.Git("push")

	space.Kubectl(t, "delete", strings.Fields(space.Kubectl(t, "get", "pods", "--output", "name"))[0])
	release.Await(t)
	repo.Save("memory/after.md", "# After a pod went\n")
	repo.Git("push")

	notes := clustertest.Must(t, space.Command("helm", "get", "notes", "gitshelf"))
	commands := strings.Join(regexp.MustCompile(`(?m)^  kubectl .*$`).FindAllString(notes, -1), "\n")
	contains(t, clustertest.Must(t, cluster.Command("sh", "-ec", commands)), release.AdminToken, "acme/app")
	for pod := range strings.FieldsSeq(space.Kubectl(t, "get", "pods", "--output", "name")) {
		contains(t, space.Kubectl(t, "exec", pod, "--", "sh", "-ec", `cd /tmp
			git -c "http.extraHeader=Authorization: Bearer $GITSHELF_ADMIN_TOKEN" clone -q http://127.0.0.1:7420/acme/app.git
			ls app/index app/memory
			gitshelf verify`), "noise.bin", "after.md", "no damage")
	}
	if claims := space.Kubectl(t, "get", "persistentvolumeclaims", "--output", "name"); claims != "" || len(store.Keys(t, "cluster/projects/")) == 0 {
		t.Errorf("want packs in the bucket and no volume claim; the claims are %q", claims)
	}
	space.Kubectl(t, "wait", "poddisruptionbudget/gitshelf", "--for", "jsonpath={.status.disruptionsAllowed}=1", "--timeout", "5m")
}
