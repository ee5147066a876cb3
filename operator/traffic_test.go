package operator

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/agent"
	"github.com/gitshelf/gitshelf/operator/internal/controller"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// BenchmarkRepoTraffic counts what one `gitshelf up` of one Repo costs the API server. The
// agents and the controller are the real ones, in this process, and the nodes are only objects.
func BenchmarkRepoTraffic(b *testing.B) {
	cluster := clustertest.Use(b)
	cluster.NeedNodes(b)
	cluster.Kubectl(b, "apply", "--server-side", "--force-conflicts", "--filename", clustertest.Path("deploy/chart/crds"))
	b.Setenv("KUBECONFIG", cluster.Kubeconfig)
	ctrl.SetLogger(logr.Discard())
	for _, agents := range []int{20, 50, 500} {
		b.Run(fmt.Sprint(agents, " agents"), func(b *testing.B) { measureUp(b, cluster, agents) })
	}
}

func measureUp(b *testing.B, cluster *clustertest.Cluster, agents int) {
	space, site := cluster.Namespace(b, "traffic"), forgetest.NewSite(b, cluster.Host)
	forge := site.Start(b)
	admin, scheme, err := connect()
	expect.NoError(b, err)
	api := expect.Value(client.New(admin, client.Options{Scheme: scheme}))(b)
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	run := func(as *rest.Config, watched cache.Options, setUp func(ctrl.Manager) error) {
		watched.DefaultNamespaces = only(space.Name)
		manager := expect.Value(ctrl.NewManager(as, ctrl.Options{
			Scheme: scheme, Cache: watched, Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
			MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return api.RESTMapper(), nil },
		}))(b)
		expect.NoError(b, setUp(manager))
		running.Go(func() { _ = manager.Start(ctx) }) // One that fails never answers.
	}

	var counted traffic
	metered := rest.CopyConfig(admin)
	metered.Wrap(func(next http.RoundTripper) http.RoundTripper { return meter{next, &counted} })
	node := func(i int) string { return fmt.Sprintf("%s-%d", space.Name, i) }
	for i := range agents {
		a := &agent.Agent{Node: node(i), CacheDir: b.TempDir(), CAFile: site.CAFile, Budget: 1 << 30}
		run(metered, cache.Options{ByObject: agent.OwnObjects(a.Node)}, func(manager ctrl.Manager) error { return a.SetUp(ctx, manager) })
	}
	counted.awaitQuiet()

	// From here the cluster gives a node a minute to report, before it marks its pods as not ready.
	simulated := labels.Set{"simulated": space.Name}
	defer func() {
		expect.NoError(b, api.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(space.Name), client.GracePeriodSeconds(0)))
		expect.NoError(b, api.DeleteAllOf(ctx, &corev1.Node{}, client.MatchingLabels(simulated)))
	}()
	for i := range agents {
		expect.NoError(b, api.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node(i), Labels: simulated}}))
	}
	space.Kubectl(b, "label", "--overwrite", "namespace", space.Name, "pod-security.kubernetes.io/enforce=baseline")
	for i := range agents {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: space.Name, Name: node(i), Labels: simulated},
			Spec:       corev1.PodSpec{NodeName: node(i), Containers: []corev1.Container{{Name: "cache", Image: cluster.Image}}},
		}
		expect.NoError(b, api.Create(ctx, pod))
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		expect.NoError(b, api.Status().Update(ctx, pod))
	}
	run(admin, cache.Options{}, (&controller.Repos{Agents: simulated.AsSelector(), AgentsNamespace: space.Name}).SetUp)

	named := metav1.ObjectMeta{Namespace: space.Name, Name: "app"}
	repo := &v1alpha1.Repo{ObjectMeta: named, Spec: v1alpha1.RepoSpec{URL: forge.Repo("acme/app").URL, SecretRef: &v1alpha1.SecretReference{Name: "app"}}}
	expect.NoError(b, api.Create(ctx, &corev1.Secret{ObjectMeta: named, StringData: map[string]string{"username": "git", "password": forge.ReadToken}}))
	expect.NoError(b, api.Create(ctx, repo))
	up := func(request string) {
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, names.Probe, request)
		expect.NoError(b, api.Patch(ctx, repo, client.RawPatch(types.MergePatchType, patch)))
		clustertest.Eventually(b, "each prober has answered", func() error {
			expect.NoError(b, api.Get(ctx, client.ObjectKeyFromObject(repo), repo))
			answers := 0
			for _, entry := range repo.Status.Nodes {
				if entry.ProbeRequest == request && entry.LastError == "" {
					answers++
				}
			}
			if answers == 0 || answers < len(repo.Status.Probers) {
				return fmt.Errorf("the status is %+v", repo.Status)
			}
			return nil
		})
		counted.awaitQuiet()
	}
	up("first")
	writes, received := counted.writes.Load(), counted.received.Load()
	up("second")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(counted.writes.Load()-writes), "writes")
	b.ReportMetric(float64(counted.received.Load()-received)/1e3, "KB-received")
	b.ReportMetric(float64(counted.received.Load()-received)/1e3/float64(agents), "KB-received/agent")
	b.ReportMetric(float64(len(space.Kubectl(b, "get", "repo", "app", "--output", "jsonpath={.status}")))/1e3, "KB-status")
}

// traffic is that of all agents.
type traffic struct{ writes, received atomic.Int64 }

func (t *traffic) awaitQuiet() {
	for last := int64(-1); last != t.received.Load(); time.Sleep(2 * time.Second) {
		last = t.received.Load()
	}
}

// Write counts what an agent reads.
func (t *traffic) Write(answer []byte) (int, error) {
	t.received.Add(int64(len(answer)))
	return len(answer), nil
}

type meter struct {
	next    http.RoundTripper
	counted *traffic
}

func (m meter) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		m.counted.writes.Add(1)
	}
	answer, err := m.next.RoundTrip(request)
	if err == nil {
		answer.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(answer.Body, m.counted), answer.Body}
	}
	return answer, err
}
