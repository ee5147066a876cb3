package auth

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/oidc"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// A trusted cluster's ServiceAccount tokens open two things. A pod's opens the grant that
// is bound to that pod's uid. The operator's stands in for an organisation's service token,
// on behalf of one namespace that the organisation lists.

const (
	// OwnCluster is the issuer that means the cluster in which the server runs.
	OwnCluster = "own"

	serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	// namespaceActor starts the id of a namespace's credential in events, and is followed by ORG/NAMESPACE.
	namespaceActor = "namespace:"
)

// Cluster is gitserver.ClusterConfig, which documents the fields.
type Cluster struct{ Issuer, Operator string }

// Check says what is wrong with the settings, without contacting the cluster.
func (c Cluster) Check(people OIDC) error {
	namespace, account, _ := strings.Cut(c.Operator, "/")
	switch {
	case c.Issuer == "" && c.Operator != "":
		return refusal.Failure("an operator is named, but no cluster").Fix("add --cluster-issuer, or leave --cluster-operator out")
	case c.Operator != "" && (namespace == "" || account == "" || strings.ContainsAny(c.Operator, ": ")):
		return refusal.Failure("the operator %.80q is no ServiceAccount", c.Operator).
			Fix("give --cluster-operator as NAMESPACE/NAME, such as gitshelf/gitshelf-operator")
	case c.Issuer == "" || c.Issuer == OwnCluster:
		return nil
	case !isIssuerURL(c.Issuer):
		return refusal.Failure("the cluster's issuer is not a plain https URL").
			Fix("give --cluster-issuer as own, or as the issuer in: kubectl get --raw /.well-known/openid-configuration")
	case c.Issuer == people.Issuer:
		return refusal.Failure("the cluster and the people's identity provider have one issuer").Fix("leave out --oidc-issuer or --cluster-issuer")
	}
	return nil
}

// trustedCluster has no issuer if the server trusts none.
type trustedCluster struct {
	Cluster
	issuer *oidc.Issuer
}

func (c Cluster) trust(roots *x509.CertPool, now func() time.Time) (trusted trustedCluster, err error) {
	config := oidc.Config{URL: c.Issuer, Transport: providerTransport(roots)}
	switch c.Issuer {
	case "":
		return trusted, nil
	case OwnCluster:
		apiServer := "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
		if config, err = oidc.OwnCluster(serviceAccountDir, apiServer); err != nil {
			return trusted, refusal.Failure("find the server's own cluster: %w", err).
				Fix("run it in a pod that mounts its ServiceAccount's token, or give --cluster-issuer the issuer's URL")
		}
	}
	config.Audiences, config.Now, c.Issuer = []string{gitshelf.ClusterAudience}, now, config.URL
	return trustedCluster{c, oidc.New(config)}, nil
}

func (c trustedCluster) issued(secret string) bool {
	return c.issuer != nil && claimedIssuer(secret) == c.Issuer
}

// CheckCluster refuses what needs a trusted cluster, if there is none.
func (a *Authority) CheckCluster() error {
	if a.cluster.issuer == nil {
		return refusal.New(gitshelf.ErrRefused, "this server trusts no cluster").
			Fix("start it with --cluster-issuer, which the chart's server.trustCluster does, or use a service token")
	}
	return nil
}

// podGrant finds the grant that a pod's token stands for, which may have been withdrawn.
func (a *Authority) podGrant(ctx context.Context, secret string, verify func(context.Context, string) (oidc.Workload, error)) (signedGrant, error) {
	workload, err := verify(ctx, secret)
	if err != nil {
		return signedGrant{}, err
	}
	token, err := a.journal.PodToken(ctx, workload.Pod.UID)
	switch {
	case errors.Is(err, journal.ErrNotFound) || err == nil && token.Pod != workload.Pod:
		return signedGrant{}, unauthenticated("no grant is bound to the pod of this ServiceAccount token").
			Fix("apply a Sandbox whose spec.pod names it; a pod's labels and annotations grant nothing")
	case err != nil:
		return signedGrant{}, fmt.Errorf("look up the grant of pod %q: %w", workload.Pod.UID, err)
	}
	return signedGrant{tokenID: token.ID, projectUID: token.ProjectUID, expiry: workload.ExpiresAt}, nil
}

func (a *Authority) authenticateOperator(ctx context.Context, namespace gitshelf.Namespace, secret string) (Caller, error) {
	if !a.cluster.issued(secret) {
		return Caller{}, unauthenticated("this server does not trust the operator's cluster").
			Fix("start the server with --cluster-issuer and --cluster-operator")
	}
	workload, err := a.cluster.issuer.VerifyWorkload(ctx, secret)
	if err != nil {
		return Caller{}, err
	}
	if account := workload.Pod.Namespace + "/" + workload.ServiceAccount; account != a.cluster.Operator {
		return Caller{}, unauthenticated("the ServiceAccount %s is not the operator that this server trusts", account).
			Fix("if it is yours, start the server with --cluster-operator %s", account)
	}
	return a.namespaceCaller(ctx, namespace)
}

// namespaceCaller refuses a namespace that its organisation does not list.
func (a *Authority) namespaceCaller(ctx context.Context, namespace gitshelf.Namespace) (Caller, error) {
	listed, err := a.journal.Namespaces(ctx, namespace.Org)
	if err != nil {
		return Caller{}, fmt.Errorf("look up the namespaces of %q: %w", namespace.Org, err)
	}
	if !slices.Contains(listed, namespace.Name) {
		return Caller{}, unauthenticated("the organisation %.64s does not let the namespace %.63s act for it", namespace.Org, namespace.Name).
			Fix("have one of its admins run: gitshelf org namespace add %.64s %.63s", namespace.Org, namespace.Name)
	}
	return Caller{credential: clusterNamespace, namespace: namespace.Name, Identity: gitshelf.Identity{
		Actor: gitshelf.Actor{Token: namespaceActor + namespace.Org + "/" + namespace.Name}, Org: namespace.Org, Access: gitshelf.AccessRead,
	}}, nil
}

// namespaceBehind reads back the id that namespaceCaller gave.
func namespaceBehind(actor gitshelf.Actor) (namespace gitshelf.Namespace, ok bool) {
	both, ok := strings.CutPrefix(actor.Token, namespaceActor)
	namespace.Org, namespace.Name, _ = strings.Cut(both, "/")
	return namespace, ok
}

// CheckPod refuses a new grant for a pod that the caller may not bind.
func (a *Authority) CheckPod(ctx context.Context, c Caller, project journal.Project, pod gitshelf.Pod) error {
	if err := a.CheckCluster(); err != nil {
		return err
	}
	if c.namespace != "" && c.namespace != pod.Namespace {
		return forbidden("the namespace %s cannot bind a pod of another", c.namespace).Fix("ask on behalf of the pod's own namespace")
	}
	// That refusal is about the pod, and a 401 would be taken to be about the caller.
	err := a.checkPodsNamespace(ctx, project, pod)
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok {
		refused.Code = gitshelf.ErrForbidden
	}
	return err
}

func (a *Authority) checkPodsNamespace(ctx context.Context, project journal.Project, pod gitshelf.Pod) error {
	if pod.UID == "" {
		return nil
	}
	_, err := a.namespaceCaller(ctx, gitshelf.Namespace{Org: Target{Name: project.Name}.org(), Name: pod.Namespace})
	return err
}

func isOperatorCredential(secret string) bool { return strings.HasPrefix(secret, wire.OperatorPrefix) }
