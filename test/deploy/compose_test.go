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

// runCompose runs a script beside an engine of its own, which can load the image.
func runCompose(t *testing.T, script string, env ...string) string {
	archive := os.Getenv("GITSHELF_TEST_IMAGE_ARCHIVE")
	if archive == "" {
		testbed.Skip(t, "this needs the image that test/cluster/with builds")
	}
	testbed.Need(t, "docker-compose")
	cmd := testbed.NewRepo(t).Command(clustertest.Path("test/cluster/engine"), "bash", "-ec", script)
	cmd.Env = append(cmd.Env, "ARCHIVE="+archive, "GITSHELF_IMAGE="+os.Getenv("GITSHELF_TEST_IMAGE"), "COMPOSE="+clustertest.Path("deploy/compose.yaml"))
	cmd.Env = append(cmd.Env, env...)
	return clustertest.Must(t, cmd)
}

func TestCompose_takesAPushAndKeepsIt(t *testing.T) {
	contains(t, runCompose(t, composeScript), "uid=65532(gitshelf)", "git-lfs/", "GnuPG", "gitshelf-sandbox", "Kept by the volume", "SSH-2.0-")
}

// The noise is large enough to go to the bucket, and `down` takes each replica's own copy.
const scaledScript = `
export COMPOSE_FILE=$COMPOSE COMPOSE_PROFILES=scaled
export GITSHELF_POSTGRES_IMAGE=localhost/postgres GITSHELF_SEAWEEDFS_IMAGE=localhost/seaweedfs GITSHELF_HAPROXY_IMAGE=localhost/haproxy
trap 'docker-compose logs --tail 30 >&2' ERR
set -E
up() {
  docker-compose up --detach --wait --wait-timeout 300 balancer
  curl --silent --fail --retry 30 --retry-delay 1 --retry-all-errors http://127.0.0.1:7430/readyz
}
docker load --quiet --input "$ARCHIVE"
"$STAND_INS"
up
docker-compose exec -T replica gitshelf project create acme/app
GITSHELF_TOKEN=$(docker-compose exec -T replica cat /secrets/admin-token)
export GITSHELF_URL=http://127.0.0.1:7430 GITSHELF_TOKEN
gitshelf clone acme/app app --demand first --person 'Test Author <author@example.com>'
head -c 300000 /dev/urandom >app/index/noise.bin
git -C app add index
git -C app commit -m 'Add noise'
git -C app push
docker-compose exec -T store wget -q -O - --header 'Accept: application/json' http://127.0.0.1:8888/buckets/gitshelf/
store=$(docker inspect --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' "$(docker-compose ps --quiet store)")
for port in 8333 8888; do
  curl --silent --output /dev/null --write-out "port $port without the key: %{http_code}\n" "http://$store:$port/gitshelf/" || true
done
docker-compose down
up
gitshelf clone acme/app again --demand second --person 'Test Author <author@example.com>'
cmp app/index/noise.bin again/index/noise.bin
gitshelf verify 2>&1
head -c 8 </dev/tcp/127.0.0.1/2232
docker-compose down --volumes --timeout 0
`

func TestCompose_scaledProfileTakesAPushAndKeepsIt(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "weed")
	said := runCompose(t, scaledScript, "STAND_INS="+clustertest.Path("test/cluster/stand-ins"), "KUBE_TOOLS="+os.Getenv("KUBE_TOOLS"))
	contains(t, said, "/buckets/gitshelf/projects", "port 8333 without the key: 403", "port 8888 without the key: 000", "no damage", "SSH-2.0-")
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
		"replicas: 3", "GITSHELF_DATABASE: postgres://gitshelf@database/", "GITSHELF_BLOBS: s3://gitshelf", "deploy/haproxy.cfg", "chrislusf/seaweedfs:", "POSTGRES_PASSWORD_FILE")
}
