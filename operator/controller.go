package operator

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gitshelf/gitshelf/internal/base/privateca"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/credential"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/controller"
)

// serverTimeout bounds one request, so that a server that hangs holds up no worker for long.
const serverTimeout = 10 * time.Second

func controllerCommand() *cobra.Command {
	var shared common
	server, counted := &controller.Server{}, controller.NewMetrics()
	sandboxes := &controller.Sandboxes{Server: server, Metrics: counted}
	namespaces := &controller.Namespaces{Server: server, Metrics: counted}
	cmd := &cobra.Command{Use: "controller", Short: "Give each Sandbox a pod", Args: cobra.NoArgs}
	flags := cmd.Flags()
	shared.addFlags(flags)
	flags.StringVar(&sandboxes.Image, "image", "", "gitshelf's own `image`, which publishes in each pod")
	flags.StringVar((*string)(&sandboxes.PullPolicy), "image-pull-policy", "", "that image's pull `policy`")
	flags.StringArrayVar(&sandboxes.PullSecrets, "image-pull-secret", nil, "a `Secret` that pulls it, in each sandbox's namespace; repeatable")
	flags.StringVar(&server.URL, "server-url", "", "the `URL` at which the operator and the pods reach the server")
	flags.StringVar(&server.IdentityFile, "identity-file", "", "the `file` with the operator's ServiceAccount token for the audience gitshelf")
	flags.Var(jsonFlag[v1alpha1.PodTemplate]{&sandboxes.Defaults}, "pod-template", "what each Sandbox's podTemplate is laid over")
	flags.Var(jsonFlag[[]corev1.EnvVar]{&sandboxes.PublisherEnv}, "publisher-env", "more variables for each publisher, as in a container")
	account := flags.String("cache-account", "", "the `namespace/name` of the cache agents' ServiceAccount")
	selector := flags.String("cache-selector", "app.kubernetes.io/component=cache", "the `labels` of their pods, in that namespace")
	leaseNamespace := flags.String("lease-namespace", "", "the `namespace` of the leader's lease (default: the pod's)")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := complete(sandboxes, shared); err != nil {
			return err
		}
		agents := &namespaces.Agents
		if agents.Namespace, agents.Name, _ = strings.Cut(*account, "/"); agents.Name == "" {
			return refusal.Failure("the operator does not know the cache agents").Fix("pass --cache-account, such as gitshelf/gitshelf-cache")
		}
		selected, err := labels.Parse(*selector)
		if err != nil {
			return err
		}
		repos := &controller.Repos{Agents: selected, AgentsNamespace: agents.Namespace}
		pods := cache.ByObject{Transform: controller.TrimPod(repos.IsAgent)}
		if shared.namespaces != nil {
			pods.Namespaces = only(append(slices.Clone(shared.namespaces), agents.Namespace)...)
		}
		manager, err := shared.newManager(ctrl.Options{
			LeaderElection: true, LeaderElectionID: "gitshelf-operator", LeaderElectionNamespace: *leaseNamespace, LeaderElectionReleaseOnCancel: true,
			// Each renewal is an API write, and the default makes one every two seconds.
			LeaseDuration: new(30 * time.Second), RenewDeadline: new(20 * time.Second), RetryPeriod: new(5 * time.Second),
			Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: pods}},
		})
		if err == nil {
			err = errors.Join(sandboxes.SetUp(cmd.Context(), manager), repos.SetUp(manager), namespaces.SetUp(manager), counted.SetUp(manager, metrics.Registry))
		}
		if err != nil {
			return err
		}
		return manager.Start(cmd.Context())
	}
	return cmd
}

func complete(sandboxes *controller.Sandboxes, shared common) error {
	if sandboxes.Image == "" {
		return refusal.Failure("the operator does not know its own image").Fix("pass --image")
	}
	server := sandboxes.Server
	address, err := credential.ParseServerURL(server.URL)
	if err != nil {
		return refusal.Failure("%w", err).Fix("pass --server-url, such as http://gitshelf.gitshelf.svc")
	}
	server.URL, sandboxes.ServerURL, server.HTTP = address.String(), address.String(), &http.Client{Timeout: serverTimeout}
	if shared.caFile == "" {
		return nil
	}
	authority, err := privateca.Read(shared.caFile)
	if err != nil {
		return refusal.Failure("%w", err).Fix("point --ca-file at the authority's certificate in PEM form")
	}
	sandboxes.CA, server.HTTP.Transport = authority.Certificates(), privateca.Transport(privateca.Roots(authority))
	return nil
}

// jsonFlag refuses a field that it does not know.
type jsonFlag[Value v1alpha1.PodTemplate | []corev1.EnvVar] struct{ value *Value }

func (f jsonFlag[Value]) Set(text string) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(f.value)
}

func (jsonFlag[Value]) String() string { return "" }
func (jsonFlag[Value]) Type() string   { return "json" }
