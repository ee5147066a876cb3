package access

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
)

var namespaceRoutes = []routeRow{
	{"PUT" + org + "/namespaces/{namespace}", "", orgAdmins, 200},
	{"GET" + org + "/namespaces", "", orgAdmins, 200},
	{"DELETE" + org + "/namespaces/{namespace}", "", orgAdmins, 204},
}

func (w world) fillNamespace(route string) []string {
	if route == "DELETE"+org+"/namespaces/{namespace}" {
		expect.Must(w.API.AddNamespace(w.t.Context(), "acme", "agents"))
	}
	return []string{"{namespace}", "agents"}
}

// cluster signs tokens with the claims that Kubernetes gives a projected one.
type cluster struct{ *oidctest.Provider }

func (c cluster) flags() []string {
	return []string{"--cluster-issuer", c.URL, "--cluster-operator", "gitshelf/operator"}
}

func newPod(namespace, name string) gitshelf.Pod {
	return gitshelf.Pod{Namespace: namespace, Name: name, UID: uuid.NewString()}
}

func (c cluster) token(pod gitshelf.Pod, account, audience string, life time.Duration) string {
	return c.MintWith(oidctest.User{Subject: "system:serviceaccount:" + pod.Namespace + ":" + account}, oidctest.Claims{
		"aud": []string{audience}, "exp": time.Now().Add(life).Unix(),
		"kubernetes.io": oidctest.Claims{
			"namespace": pod.Namespace, "pod": oidctest.Claims{"name": pod.Name, "uid": pod.UID}, "serviceaccount": oidctest.Claims{"name": account},
		},
	})
}

func (c cluster) tokenOf(pod gitshelf.Pod) string {
	return c.token(pod, "default", gitshelf.ClusterAudience, 10*time.Minute)
}

func (c cluster) operatorFor(org, namespace string) string {
	own := c.token(newPod("gitshelf", "operator-0"), "operator", gitshelf.ClusterAudience, 10*time.Minute)
	return wire.OperatorCredential(gitshelf.Namespace{Org: org, Name: namespace}, own)
}

func worldWithCluster(t *testing.T) (world, cluster, *client.Client) {
	k := cluster{oidctest.Start(t)}
	w := newWorld(t, k.flags()...)
	expect.Must(w.API.AddNamespace(t.Context(), "acme", "agents"))
	return w, k, w.Client(k.operatorFor("acme", "agents"))
}

func binding(pod gitshelf.Pod) gitshelf.TokenRequest {
	return gitshelf.TokenRequest{Demand: "work", Access: gitshelf.AccessWrite, Paths: []string{"memory/"}, Pod: pod}
}

func TestPodGrant_opensOnlyForItsPod(t *testing.T) {
	w, k, operator := worldWithCluster(t)
	ctx, pod := t.Context(), newPod("agents", "box")
	w.Create("acme/other", gitshelf.KindShelf)
	issued := expect.Value(operator.CreateToken(ctx, app, binding(pod)))(t)
	expect.Equal(t, "its secret", issued.Token, "")

	own := w.Client(k.tokenOf(pod))
	identity := expect.Value(own.Whoami(ctx))(t)
	expect.Equal(t, "what it opens", fmt.Sprint(identity.Project, " ", identity.Actor.Demand, identity.Paths), app+" work[memory/]")
	_, err := own.Project(ctx, "acme/other")
	expect.Refused(t, err, gitshelf.ErrForbidden, "only the project")
	_, err = own.Commit(ctx, app, gitshelf.CommitRequest{Message: "Index", Files: []gitshelf.FileEdit{{Path: "index/a.md", Content: []byte("# A\n")}}})
	expect.Contains(t, fmt.Sprint(err), "index/a.md")

	elsewhere := pod
	elsewhere.Namespace = "others"
	for _, c := range []struct{ token, want string }{
		{k.tokenOf(newPod("agents", "box")), "no grant is bound"},
		{k.tokenOf(elsewhere), "no grant is bound"},
		{k.tokenOf(gitshelf.Pod{Namespace: "agents"}), "no grant is bound"},
		{k.token(pod, "default", "https://kubernetes.default.svc", time.Minute), "another service"},
		{k.token(pod, "default", gitshelf.ClusterAudience, 24*time.Hour), "expirationSeconds: 600"},
		{k.token(pod, "default", gitshelf.ClusterAudience, -time.Minute), "expired"},
		{cluster{oidctest.Start(t)}.tokenOf(pod), "issuer"},
		{wire.OperatorCredential(gitshelf.Namespace{Org: "acme", Name: "agents"}, k.tokenOf(pod)), "not the operator"},
		{k.operatorFor("acme", "others"), "gitshelf org namespace add acme others"},
		{k.operatorFor("rival", "agents"), "does not let the namespace"},
	} {
		_, err := w.Client(c.token).Whoami(ctx)
		expect.Refused(t, err, gitshelf.ErrUnauthenticated, c.want)
	}

	expired := k.token(pod, "default", gitshelf.ClusterAudience, -time.Minute)
	w.save(k.tokenOf(pod), "a", wire.SaveRequest{}, "work", http.StatusOK)
	w.save(expired, "a", wire.SaveRequest{Version: "v2"}, "more work", http.StatusOK)

	_, err = w.API.CreateToken(ctx, "acme/other", binding(pod))
	expect.Refused(t, err, gitshelf.ErrConflict, "has a grant already")
	expect.Equal(t, "the secret of a renewal", expect.Value(operator.RenewToken(ctx, app, issued.ID, 0))(t).Token, "")
	expect.NoError(t, operator.RevokeToken(ctx, app, issued.ID))
	_, err = own.Whoami(ctx)
	expect.Refused(t, err, gitshelf.ErrUnauthenticated, "revoked")
	w.save(expired, "a", wire.SaveRequest{}, "work", http.StatusUnauthorized)
	expect.Value(operator.CreateToken(ctx, app, binding(pod)))(t)
	expect.Value(own.Whoami(ctx))(t)
}

func TestNamespace_actsForItsOrganisationUntilItIsRemoved(t *testing.T) {
	w, k, operator := worldWithCluster(t)
	ctx, first, second := t.Context(), newPod("agents", "first"), newPod("agents", "second")
	w.Create("rival/app", gitshelf.KindShelf)
	_, err := operator.CreateToken(ctx, "rival/app", binding(first))
	expect.Refused(t, err, gitshelf.ErrForbidden, "only the organisation acme")
	_, err = operator.CreateToken(ctx, app, binding(newPod("others", "box")))
	expect.Refused(t, err, gitshelf.ErrForbidden, "a pod of another")
	_, err = w.API.CreateToken(ctx, "rival/app", binding(first))
	expect.Refused(t, err, gitshelf.ErrForbidden, "gitshelf org namespace add rival agents")
	_, err = operator.CreateProject(ctx, gitshelf.ProjectRequest{Name: "acme/new"})
	expect.Refused(t, err, gitshelf.ErrForbidden, "")

	expect.Value(operator.CreateToken(ctx, app, binding(first)))(t)
	expect.Value(w.API.CreateToken(ctx, app, binding(second)))(t)
	expect.NoError(t, w.API.RemoveNamespace(ctx, "acme", "agents"))
	expect.Must(w.API.AddNamespace(ctx, "acme", "agents"))
	for _, pod := range []gitshelf.Pod{first, second} {
		_, err := w.Client(k.tokenOf(pod)).Whoami(ctx)
		expect.Refused(t, err, gitshelf.ErrUnauthenticated, "revoked")
	}
	expect.Refused(t, w.API.RemoveNamespace(ctx, "acme", "absent"), gitshelf.ErrNotFound, "namespace list")
	_, err = w.API.AddNamespace(ctx, "acme", "team-*")
	expect.Refused(t, err, gitshelf.ErrInvalid, "one whole name")
}

func TestNamespace_needsATrustedCluster(t *testing.T) {
	w := newWorld(t)
	_, err := w.API.AddNamespace(t.Context(), "acme", "agents")
	expect.Refused(t, err, gitshelf.ErrRefused, "--cluster-issuer")
	_, err = w.API.CreateToken(t.Context(), app, binding(newPod("agents", "box")))
	expect.Refused(t, err, gitshelf.ErrRefused, "trusts no cluster")
}
