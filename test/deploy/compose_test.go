package deploy

import (
	"os"
	"os/exec"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const composeScript = `
compose() { docker-compose --file "$COMPOSE" "$@"; }
docker load --quiet --input "$ARCHIVE"
compose up --detach --wait
compose exec -T server sh -ec 'id; git lfs version; gpg --version; ssh -V; test -s /etc/ssl/certs/ca-certificates.crt; ls /usr/local/bin'
compose exec -T server gitshelf project create acme/app
GITSHELF_TOKEN=$(compose exec -T server cat /data/gitshelf/admin.token)
export GITSHELF_URL=http://127.0.0.1:7420 GITSHELF_TOKEN
gitshelf clone acme/app app --demand first --person 'Test Author <author@example.com>'
echo '# Kept by the volume' >app/memory/hello.md
git -C app add memory
git -C app commit -m 'Say hello'
git -C app push
compose down
compose up --detach --wait
git -C app pull
cat app/MANIFEST.md
head -c 8 </dev/tcp/127.0.0.1/2222
compose down --volumes
`

func TestCompose_takesAPushAndKeepsIt(t *testing.T) {
	archive := os.Getenv("GITSHELF_TEST_IMAGE_ARCHIVE")
	if archive == "" {
		testbed.Skip(t, "this needs the image that test/cluster/with builds")
	}
	testbed.Need(t, "docker-compose")
	cmd := testbed.NewRepo(t).Command(clustertest.Path("test/cluster/engine"), "bash", "-ec", composeScript)
	cmd.Env = append(cmd.Env, "ARCHIVE="+archive, "GITSHELF_IMAGE="+os.Getenv("GITSHELF_TEST_IMAGE"), "COMPOSE="+clustertest.Path("deploy/compose.yaml"))
	contains(t, clustertest.Must(t, cmd), "uid=65532(gitshelf)", "git-lfs/", "GnuPG", "gitshelf-sandbox", "Kept by the volume", "SSH-2.0-")
}

func TestCompose_scaledProfileAddsToTheServer(t *testing.T) {
	config := func(args ...string) string {
		args = append([]string{"--file", clustertest.Path("deploy/compose.yaml")}, args...)
		return clustertest.Must(t, exec.Command(testbed.Need(t, "docker-compose"), args...))
	}
	if services := config("config", "--services"); services != "server" {
		t.Errorf("without the profile, the services are %q", services)
	}
	contains(t, config("--profile", "scaled", "config", "balancer"),
		"replicas: 3", "GITSHELF_DATABASE: postgres://gitshelf@database/", "GITSHELF_BLOBS: s3://gitshelf", "deploy/haproxy.cfg", "exec minio server", "POSTGRES_PASSWORD_FILE")
}
