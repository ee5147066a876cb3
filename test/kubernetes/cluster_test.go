// Package kubernetes installs the chart on a real cluster, and uses it.
package kubernetes

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/sandboxtest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/operator/kubernetes"
	"github.com/gitshelf/gitshelf/workspace"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const values = `
ca: {configMap: forge-ca}
sandboxes: {podTemplate: {annotations: {example.com/default: "$(kept)"}}, publisherEnv: [{name: https_proxy, valueFrom: {secretKeyRef: {name: proxy, key: url, optional: true}}}]}
gc: {enabled: true, ttl: 1s, schedule: "0 0 1 1 *"}
`

// installed is the chart on the cluster, with a forge's site that it trusts.
type installed struct {
	cluster *clustertest.Cluster
	release *clustertest.Release
	site    forgetest.Site
}

func install(t testing.TB) installed {
	in := installed{cluster: clustertest.Use(t)}
	in.site = forgetest.NewSite(t, in.cluster.Host)
	home := in.cluster.Namespace(t, "gitshelf")
	home.Kubectl(t, "create", "configmap", "forge-ca", "--from-file", "ca.crt="+in.site.CAFile)
	home.Apply(t, secret("keys", "admin-token", testbed.AdminToken, "master-key", seal.NewKeyText()))
	in.release = home.Install(t, values+"server: {existingSecret: keys}")
	return in
}

// TestCluster has all the cases, since a cluster takes one operator.
func TestCluster(t *testing.T) {
	in := install(t)

	// First, as it deletes every project.
	t.Run("ProjectRepository", in.projectContract)
	t.Run("sandbox", in.sandboxContract)
	t.Run("together", func(t *testing.T) {
		for name, test := range map[string]func(*team){
			"tokenOutlivesItsFirstSecret": tokenOutlivesItsFirstSecret, "coldNodeClonesOnce": coldNodeClonesOnce,
			"publisherAloneHoldsTheKeys": publisherAloneHoldsTheKeys, "namespacesAreFenced": namespacesAreFenced,
			"badResourcesAreRefused": badResourcesAreRefused, "vanishedPodIsLost": vanishedPodIsLost,
			"evictionWaitsForTheLastPod": evictionWaitsForTheLastPod, "commandLine": commandLine,
			"killedContainerKeepsItsWork": killedContainerKeepsItsWork, "evictedPodSavesAKeyAndAll": evictedPodSavesAKeyAndAll,
			"forcedDeleteKeepsTheLastSave": forcedDeleteKeepsTheLastSave, "podsTokenOpensNothingElse": podsTokenOpensNothingElse,
			"jobCompletesAndIsRetried": jobCompletesAndIsRetried, "warmPodIsBound": warmPodIsBound,
			"wipedCacheIsRefilled": wipedCacheIsRefilled, "fetchNeedsNoSocket": fetchNeedsNoSocket,
			"deadlineAndTimeToLive": deadlineAndTimeToLive, "appliedSandboxIsPublished": appliedSandboxIsPublished,
			"injectedSidecarIsNotTheSandbox": injectedSidecarIsNotTheSandbox, "fullVolumeEvictsAndSaves": fullVolumeEvictsAndSaves,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(in.newTeam(t))
			})
		}
	})
	// These disturb the whole cluster.
	t.Run("metricsMatchTheAlerts", func(t *testing.T) { metricsMatchTheAlerts(in.newTeam(t)) })
	t.Run("killedPartsRecover", func(t *testing.T) { killedPartsRecover(in.newTeam(t)) })
	t.Run("workOutlastsTheOperatorAndTheServer", func(t *testing.T) { workOutlastsTheOperatorAndTheServer(in.newTeam(t)) })
	t.Run("unreachableNodeLosesItsSandbox", func(t *testing.T) { unreachableNodeLosesItsSandbox(in.newTeam(t)) })
	// Last, as it narrows the chart to its own namespaces.
	t.Run("upgradeKeepsSandboxes", func(t *testing.T) { upgradeKeepsSandboxes(in.newTeam(t)) })
}

func (in installed) projectContract(t *testing.T) {
	suite := exec.Command("go", "test", "-count=1", "-v", "-skip", "TestClient_", clustertest.Path("test/contract"))
	suite.Env = append(os.Environ(), "GITSHELF_TEST_CONTRACT_URL="+in.release.URL)
	if output := clustertest.Must(t, suite); !strings.Contains(output, "/deployed") {
		t.Errorf("the suite did not use the cluster's server:\n%s", output)
	}
}

func (in installed) sandboxContract(t *testing.T) {
	sandboxtest.Run(t, sandboxtest.Target{
		Executor: "kubernetes", Image: in.cluster.Image, StartForge: in.site.Start,
		StartServer: func(t testing.TB) *testbed.Server { return testbed.Elsewhere(t, in.release.URL) },
		Adapt: func(t *testing.T, _ *workspace.Config, options *workspace.Options) {
			options.Cluster = kubernetes.Cluster(kubernetes.Options{Kubeconfig: in.cluster.Kubeconfig, Namespace: in.namespace(t).Name})
		},
	})
}

// namespace makes one that acts for the organisation acme, and holds no token.
func (in installed) namespace(t testing.TB) *clustertest.Namespace {
	space := in.cluster.Namespace(t, "team")
	expect.Value(in.release.API.AddNamespace(t.Context(), "acme", space.Name))(t)
	return space
}

// useServiceToken makes the team's sandboxes get minted tokens, as where the server does not trust the cluster.
func (m *team) useServiceToken(ttl time.Duration) {
	m.check(m.release.API.RemoveNamespace(m.t.Context(), "acme", m.Name))
	token := expect.Value(m.release.API.CreateServiceToken(m.t.Context(), "acme", client.SecretRequest{TTL: ttl}))(m.t)
	create := m.Command("kubectl", "create", "secret", "generic", "gitshelf-service-token", "--from-file", "token=/dev/stdin")
	create.Stdin = strings.NewReader(token.Token + "\n")
	clustertest.Must(m.t, create)
}
