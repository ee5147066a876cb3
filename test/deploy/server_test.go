package deploy

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const serverAlone = "operator: {enabled: false}\ncache: {enabled: false}\n"

func TestServer_keepsItsKeyAndData(t *testing.T) {
	space := clustertest.Use(t).Namespace(t, "server")
	space.Kubectl(t, "label", "--overwrite", "namespace", space.Name, "pod-security.kubernetes.io/enforce=restricted")
	release := space.Install(t, serverAlone+"server: {projects: [acme/app]}")
	key := space.Secret(t, "gitshelf", "master-key")
	token := must(release.API.CreateToken(t.Context(), "acme/app", gitshelf.TokenRequest{Demand: "a", Access: gitshelf.AccessWrite, Person: testbed.Person, TTL: time.Hour}))(t)
	repo := testbed.NewRepo(t)
	repo.Git("config", "--global", "http.extraHeader", "Authorization: Bearer "+token.Token)
	repo.Git("clone", release.URL+"/acme/app.git", ".")

	// The token is signed with a key that the master key seals.
	var pod string
	survived := func(what string) {
		t.Helper()
		previous := pod
		if pod = space.Kubectl(t, "get", "pod", "gitshelf-0", "--output", "jsonpath={.metadata.uid}"); pod == previous {
			t.Fatalf("%s left the pod as it was", what)
		}
		if space.Secret(t, "gitshelf", "master-key") != key || space.Secret(t, "gitshelf", "admin-token") != release.AdminToken {
			t.Fatalf("%s changed the Secret", what)
		}
		contains(t, repo.Git("ls-remote", "origin", "main"), strings.TrimSpace(repo.Git("rev-parse", "HEAD")))
		repo.Save("memory/"+what+".md", "# After the "+what+"\n")
		repo.Git("push")
		repo.Git("pull")
	}
	survived("install")

	notes := clustertest.Must(t, space.Command("helm", "get", "notes", "gitshelf"))
	commands := strings.Join(regexp.MustCompile(`(?m)^  kubectl .*$`).FindAllString(notes, -1), "\n")
	contains(t, clustertest.Must(t, clustertest.Use(t).Command("sh", "-ec", commands)), release.AdminToken, "acme/app")

	release.Upgrade(t, serverAlone+"server: {extraArgs: [--log-level=debug]}")
	survived("upgrade")

	space.Kubectl(t, "delete", "pod", "gitshelf-0", "--grace-period=1")
	release.Await(t)
	survived("kill")

	clustertest.Must(t, space.Chart(serverAlone+"server: {extraArgs: [--no-such-flag]}", "upgrade", "gitshelf"))
	clustertest.Eventually(t, "the pod says why it does not start", func() error {
		if state, _ := space.Try("get", "pod", "gitshelf-0", "--output", "jsonpath={..terminated.message}"); !strings.Contains(state, "no-such-flag") {
			return fmt.Errorf("it says %q", state)
		}
		return nil
	})
	release.Upgrade(t, serverAlone)
	survived("mistake")

	old := key
	key = seal.NewKeyText()
	patch := space.Command("kubectl", "patch", "secret", "gitshelf", "--patch-file", "/dev/stdin")
	patch.Stdin = strings.NewReader(fmt.Sprintf("stringData: {old-master-key: %q, master-key: %q}", old, key))
	clustertest.Must(t, patch)
	release.Upgrade(t, serverAlone+"server: {podAnnotations: {rotated: once}}")
	survived("rotation")

	release.Uninstall(t)
	release.Upgrade(t, serverAlone)
	survived("reinstall")

	space.Kubectl(t, "delete", "secret", "gitshelf")
	_, err := clustertest.Output(space.Chart(serverAlone, "upgrade", "gitshelf"))
	refused(t, err, "fix: restore the Secret")
}

func TestServer_servesTLSAndSSH(t *testing.T) {
	cluster := clustertest.Use(t)
	space := cluster.Namespace(t, "tls")
	dir := t.TempDir()
	clustertest.Must(t, exec.Command(testbed.Need(t, "openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test",
		"-addext", "subjectAltName=DNS:gitshelf."+space.Name+".svc", "-keyout", dir+"/key", "-out", dir+"/cert"))
	space.Kubectl(t, "create", "secret", "tls", "certificate", "--cert", dir+"/cert", "--key", dir+"/key")
	space.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {admin-token: %q, master-key: %q}}", testbed.AdminToken, seal.NewKeyText()))
	release := space.Install(t, serverAlone+`
ca: {secret: certificate, key: tls.crt}
server:
  tlsSecret: certificate
  existingSecret: own
  projects: [acme/app]
  allowEgress: [10.0.0.0/8]`)
	if release.AdminToken != testbed.AdminToken {
		t.Error("the server does not use the given Secret")
	}

	// From the pod, so that this also tries the image's git and ssh.
	said := space.Kubectl(t, "exec", "gitshelf-0", "--", "sh", "-ec", `cd /tmp
		ssh-keygen -q -t ed25519 -N '' -f key
		gitshelf person add ada@example.com --admin
		gitshelf key add key.pub --person ada@example.com
		gitshelf project show acme/app --json
		GIT_SSH_COMMAND='ssh -i /tmp/key -o UserKnownHostsFile=/tmp/hosts -o StrictHostKeyChecking=accept-new' git clone -q "$1/acme/app.git"
		ls app`, "sh", "ssh://git@gitshelf-ssh."+space.Name+".svc")
	contains(t, said, release.InClusterURL+"/acme/app.git", "ssh://git@gitshelf-ssh."+space.Name+".svc/acme/app.git", "MANIFEST.md")
}
