// Package kubernetes lets a [workspace.Manager] run its sandboxes on a cluster
// that has gitshelf's chart. It is apart from package workspace so that other
// programs need not link client-go.
package kubernetes

import (
	"cmp"
	"os"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/operator/internal/executor"
	"github.com/gitshelf/gitshelf/workspace"
)

// Options say which cluster to use. The zero value finds it as kubectl does, or
// is the one that this program runs in.
type Options struct {
	// Kubeconfig is a file to use in place of KUBECONFIG and ~/.kube/config.
	Kubeconfig string
	// Context is one of the kubeconfig's. Empty means GITSHELF_KUBE_CONTEXT, else its current one.
	Context string
	// Namespace holds the Repos, Sandboxes and Secrets. Empty means
	// GITSHELF_NAMESPACE, else the context's or the pod's.
	Namespace string
}

// Cluster returns the value for [workspace.Options]. It reads nothing until a
// config's executor is kubernetes.
func Cluster(options Options) workspace.Cluster {
	return workspace.Cluster(port.NewConnector(options.connect))
}

func (o Options) connect(settings port.Settings) (port.Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.Kubeconfig
	found := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules,
		&clientcmd.ConfigOverrides{CurrentContext: cmp.Or(o.Context, os.Getenv("GITSHELF_KUBE_CONTEXT"))})
	config, err := found.ClientConfig()
	namespace := cmp.Or(o.Namespace, os.Getenv("GITSHELF_NAMESPACE"))
	if err == nil && namespace == "" {
		namespace, _, err = found.Namespace()
	}
	if clientcmd.IsEmptyConfig(err) {
		return nil, refusal.New(gitshelf.ErrUnavailable, "the executor is kubernetes, and no cluster is configured").
			Fix("set KUBECONFIG so that kubectl works, or set executor to local or docker")
	}
	if err != nil {
		return nil, refusal.Invalid("find the cluster: %v", err).Fix("mend the kubeconfig, so that kubectl works")
	}
	return executor.New(config, namespace, settings)
}
