package operator

import (
	"errors"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf/internal/base/privateca"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/credential"
	"github.com/gitshelf/gitshelf/operator/internal/controller"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// serverTimeout bounds one request, so that a server that hangs holds up no worker for long.
const serverTimeout = 10 * time.Second

func controllerCommand() *cobra.Command {
	var shared common
	var sandboxes controller.Sandboxes
	cmd := &cobra.Command{Use: "controller", Short: "Run each Sandbox as a pod", Args: cobra.NoArgs}
	flags := cmd.Flags()
	shared.addFlags(flags)
	flags.StringVar(&sandboxes.Image, "image", "", "gitshelf's own `image`, which attaches and publishes in each pod")
	flags.StringVar((*string)(&sandboxes.PullPolicy), "image-pull-policy", "", "that image's pull `policy`")
	flags.StringArrayVar(&sandboxes.PullSecrets, "image-pull-secret", nil, "a `Secret` that pulls it, in each sandbox's namespace; repeatable")
	flags.StringVar(&sandboxes.ServerURL, "server-url", "", "the `URL` at which the operator and the pods reach the server")
	leaseNamespace := flags.String("lease-namespace", "", "the `namespace` of the leader's lease (default: the pod's)")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := complete(&sandboxes, shared); err != nil {
			return err
		}
		ours, err := labels.Parse(names.Sandbox)
		if err != nil {
			return err
		}
		manager, err := shared.newManager(ctrl.Options{
			LeaderElection: true, LeaderElectionID: "gitshelf-operator", LeaderElectionNamespace: *leaseNamespace, LeaderElectionReleaseOnCancel: true,
			// Each renewal is an API write, and the default makes one every two seconds.
			LeaseDuration: new(30 * time.Second), RenewDeadline: new(20 * time.Second), RetryPeriod: new(5 * time.Second),
			Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: {Label: ours}}},
		})
		if err == nil {
			err = errors.Join(sandboxes.SetUp(cmd.Context(), manager), new(controller.Repos).SetUp(manager))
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
	server, err := credential.ParseServerURL(sandboxes.ServerURL)
	if err != nil {
		return refusal.Failure("%w", err).Fix("pass --server-url, such as http://gitshelf.gitshelf.svc")
	}
	sandboxes.ServerURL, sandboxes.CacheDir = server.String(), shared.cacheDir
	sandboxes.HTTP = &http.Client{Timeout: serverTimeout}
	if shared.caFile == "" {
		return nil
	}
	if sandboxes.CA, err = privateca.Read(shared.caFile); err != nil {
		return refusal.Failure("%w", err).Fix("point --ca-file at the authority's certificate in PEM form")
	}
	sandboxes.HTTP.Transport = privateca.Transport(privateca.Roots(sandboxes.CA))
	return nil
}
