package controller

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	shelfclient "github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const project = "acme/app"

// namespace holds nothing but the Secret with the service token.
type namespace struct {
	client.Reader
	serviceToken gitshelf.IssuedToken
}

func (n *namespace) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	object.(*corev1.Secret).Data = map[string][]byte{names.ServiceTokenKey: []byte(n.serviceToken.Token)}
	return nil
}

func (n *namespace) replaceToken(t *testing.T, server *testbed.Server) {
	n.serviceToken = expect.Must(server.API.CreateServiceToken(t.Context(), "acme", shelfclient.SecretRequest{}))
}

func (p *pass) mint(t *testing.T) (gitshelf.IssuedToken, error) {
	return p.issue(t.Context(), expect.Must(p.server(t.Context())).Client, gitshelf.Pod{})
}

// startSandbox returns a sandbox that has its first token.
func startSandbox(t *testing.T) (*testbed.Server, *namespace, *pass) {
	server, secrets := testbed.Start(t, testbed.Options{}), &namespace{}
	server.Create(project, gitshelf.KindShelf)
	secrets.replaceToken(t, server)
	p := &pass{Sandboxes: &Sandboxes{live: secrets, now: time.Now, Server: &Server{URL: server.URL}}, Sandbox: &v1alpha1.Sandbox{
		ObjectMeta: metav1.ObjectMeta{Name: "box", UID: "uid"},
		Spec:       v1alpha1.SandboxSpec{Project: project, Demand: "work"},
	}}
	p.Status.Token = &v1alpha1.TokenStatus{ID: expect.Must(p.mint(t)).ID}
	return server, secrets, p
}

func TestIssue_handsTheGrantToARotatedServiceToken(t *testing.T) {
	server, secrets, p := startSandbox(t)
	old := secrets.serviceToken
	secrets.replaceToken(t, server)
	renewed := expect.Must(p.mint(t))
	expect.NoError(t, server.API.RevokeServiceToken(t.Context(), "acme", old.ID))
	_, err := server.Client(renewed.Token).Project(t.Context(), project)
	expect.NoError(t, err)
}

func TestIssue_refusesAProjectThatTookTheName(t *testing.T) {
	server, _, p := startSandbox(t)
	expect.NoError(t, server.API.DeleteProject(t.Context(), project))
	server.Create(project, gitshelf.KindShelf)

	p.Status.Token, p.Status.Starts = nil, 2
	_, err := p.mint(t)
	expect.Refused(t, err, gitshelf.ErrNotFound, "another has its name")
	p.queueReport(gitshelf.SandboxFailed, "a reason")
	p.report(t.Context())
	if events := server.Events(project, ""); len(events) != 1 {
		t.Errorf("the new project has the events %+v", events)
	}
}

func TestIssue_judgesASandboxWithoutAUIDByItsAge(t *testing.T) {
	server, _, p := startSandbox(t)
	uid, token := p.Status.ProjectUID, p.Status.Token
	created := expect.Must(server.API.Project(t.Context(), project)).CreatedAt
	issue := func(status v1alpha1.SandboxStatus, made time.Time) error {
		p.Status, p.CreationTimestamp = status, metav1.NewTime(made.Truncate(time.Second))
		_, err := p.mint(t)
		if err == nil && p.Status.ProjectUID != uid {
			t.Errorf("the sandbox is tied to %q", p.Status.ProjectUID)
		}
		return err
	}
	earlier := created.Add(-time.Hour)
	expect.Refused(t, issue(v1alpha1.SandboxStatus{Starts: 2}, earlier), gitshelf.ErrNotFound, "another has its name")
	before := len(server.Events(project, ""))
	p.queueReport(gitshelf.SandboxFailed, "a reason")
	p.report(t.Context())
	if events := server.Events(project, ""); len(events) != before {
		t.Errorf("the project was told of the sandbox: %+v", events)
	}

	expect.NoError(t, issue(v1alpha1.SandboxStatus{Starts: 2}, created))
	expect.NoError(t, issue(v1alpha1.SandboxStatus{Starts: 1}, earlier))
	expect.NoError(t, issue(v1alpha1.SandboxStatus{Starts: 2, Token: token}, earlier))
}
