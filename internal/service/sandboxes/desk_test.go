package sandboxes_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

const (
	app       = servertest.Project
	sandboxes = servertest.ProjectPath + "/sandboxes"
)

// cluster runs nothing. Each start ends when the test sends its outcome, and goes on if its caller stops.
type cluster struct {
	executor.Cluster
	outcomes chan error

	mu      sync.Mutex
	all     map[string]gitshelf.Sandbox
	created int
	log     string
}

func newCluster() *cluster {
	return &cluster{outcomes: make(chan error, 9), all: map[string]gitshelf.Sandbox{}}
}

func (c *cluster) change(name string, change func(*gitshelf.Sandbox)) gitshelf.Sandbox {
	c.mu.Lock()
	defer c.mu.Unlock()
	sandbox := c.all[name]
	change(&sandbox)
	if c.all[name] = sandbox; sandbox.State == gitshelf.SandboxDeleted {
		delete(c.all, name)
	}
	return sandbox
}

func (c *cluster) Create(ctx context.Context, p plan.Plan, _ io.Writer) (gitshelf.Sandbox, error) {
	if old, err := c.Get(ctx, p.Name); err == nil {
		return gitshelf.Sandbox{}, executor.NameTaken(p.Name, old.State)
	}
	c.change(p.Name, func(s *gitshelf.Sandbox) {
		c.created++
		*s = gitshelf.Sandbox{Name: p.Name, Workspace: p.Workspace, State: "starting", ProjectName: p.Project, Demand: p.Demand, CreatedAt: time.Now()}
	})
	select {
	case err := <-c.outcomes:
		if err != nil {
			c.change(p.Name, func(s *gitshelf.Sandbox) { s.State = gitshelf.SandboxDeleted })
			return gitshelf.Sandbox{}, err
		}
		return c.change(p.Name, func(s *gitshelf.Sandbox) { s.State = gitshelf.SandboxReady }), nil
	case <-ctx.Done():
		return gitshelf.Sandbox{}, ctx.Err()
	}
}

func (c *cluster) List(context.Context) ([]gitshelf.Sandbox, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.all)), nil
}

func (c *cluster) Get(_ context.Context, name string) (gitshelf.Sandbox, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if sandbox, ok := c.all[name]; ok {
		return sandbox, nil
	}
	return gitshelf.Sandbox{}, executor.NoSuchSandbox(name)
}

func (c *cluster) Watch(ctx context.Context, name string) iter.Seq2[gitshelf.Sandbox, error] {
	return func(yield func(gitshelf.Sandbox, error) bool) {
		for yield(c.Get(ctx, name)) {
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func (c *cluster) Delete(_ context.Context, name string, _ bool) (gitshelf.Sandbox, error) {
	return c.change(name, func(s *gitshelf.Sandbox) { s.State, s.Unsaved = gitshelf.SandboxDeleted, "big.bin was too large" }), nil
}

func (c *cluster) Logs(_ context.Context, _ string, w io.Writer) error {
	c.mu.Lock()
	log := c.log
	c.mu.Unlock()
	_, err := io.WriteString(w, log)
	return err
}

func (c *cluster) serve(t *testing.T, config gitserver.Config) *servertest.Server {
	definitions := workspace.Config{Executor: "kubernetes", Workspaces: map[string]workspace.Definition{
		"fix": {Image: "box", Services: []string{"acme", "Zeta"}}, "unshared": {Image: "box"},
	}}
	connector := executor.NewConnector(func(executor.Settings) (executor.Cluster, error) { return c, nil })
	s := servertest.Start(t, config)
	s.ShowWorkspaces(expect.Value(workspace.NewManager(t.Context(), definitions, workspace.Options{Cluster: workspace.Cluster(connector), StateDir: t.TempDir()}))(t))
	return s
}

func as(s *servertest.Server, token string) *client.Client {
	return expect.Must(client.New(client.Config{URL: s.Web.URL, Token: token}))
}

func serviceOf(t *testing.T, s *servertest.Server, org string) gitshelf.IssuedToken {
	return expect.Value(as(s, servertest.Admin).CreateServiceToken(t.Context(), org, client.SecretRequest{}))(t)
}

var login = gitshelf.SandboxRequest{Workspace: "fix", Name: "login"}

func TestDesk_keepsOrganisationsAndDefinitionsApart(t *testing.T) {
	t.Parallel()
	c, ctx := newCluster(), t.Context()
	s := c.serve(t, gitserver.Config{})
	token := serviceOf(t, s, "acme")
	admin, acme, zeta := as(s, servertest.Admin), as(s, token.Token), as(s, serviceOf(t, s, "zeta").Token)
	expect.Must(zeta.CreateProject(ctx, gitshelf.ProjectRequest{Name: "zeta/app"}))
	create := func(who *client.Client, project, definition, name string) gitshelf.Sandbox {
		c.outcomes <- nil
		return expect.Value(who.CreateSandbox(ctx, project, gitshelf.SandboxRequest{Workspace: definition, Name: name}, ""))(t)
	}
	probe := func(name string) (answers []string) {
		for _, route := range []string{"GET ", "GET /logs", "DELETE ?force=true", "POST /suspend", "POST /resume", "POST /publish"} {
			method, rest, _ := strings.Cut(route, " ")
			answer := s.Do(t, token.Token, method, sandboxes+"/"+name+rest, "")
			answers = append(answers, strings.ReplaceAll(answer.Body, name, "NAME"))
		}
		return answers
	}
	theirs := create(zeta, "zeta/app", "fix", "login")
	absent := probe("absent")
	expect.Contains(t, absent[0], "not-found")
	expect.Equal(t, "the answers about another's sandbox", probe(theirs.Name), absent)
	expect.Equal(t, "those about its short name", probe("login"), absent)

	ours, namesake, unshared := create(acme, app, "fix", "login"), create(acme, app, "fix", theirs.Name), create(admin, app, "unshared", "other")
	expect.Equal(t, "the service's list", expect.Must(acme.ListSandboxes(ctx, app, "")), slices.SortedFunc(slices.Values([]gitshelf.Sandbox{ours, namesake}),
		func(a, b gitshelf.Sandbox) int { return strings.Compare(a.Name, b.Name) }))
	expect.Equal(t, "a demand's list", expect.Must(admin.ListSandboxes(ctx, app, "other")), []gitshelf.Sandbox{unshared})
	expect.Contains(t, s.Do(t, token.Token, "GET", sandboxes+"?limit=1", "").Body, `"next":"login-`)
	for _, answer := range probe("other") {
		expect.Contains(t, answer, "forbidden", "services: [acme]")
	}
	for _, definition := range []string{"unshared", "unsharde", ""} {
		_, err := acme.CreateSandbox(ctx, app, gitshelf.SandboxRequest{Workspace: definition, Name: "new"}, "")
		expect.Refused(t, err, gitshelf.ErrForbidden, "there is no workspace")
	}
	for _, name := range []string{"", "Login", "login-", strings.Repeat("a", 55)} {
		_, err := acme.CreateSandbox(ctx, app, gitshelf.SandboxRequest{Workspace: "fix", Name: name}, "")
		expect.Refused(t, err, gitshelf.ErrInvalid, "no name for a sandbox")
	}

	// A sandbox that an admin named by hand must not be taken for the service's.
	c.change("login", func(s *gitshelf.Sandbox) { *s = ours; s.Name = "login" })
	_, err := acme.DeleteSandbox(ctx, app, "login", client.StopOptions{Force: true})
	expect.Refused(t, err, gitshelf.ErrConflict, ours.Name)
	expect.Equal(t, "what was lost", expect.Must(acme.DeleteSandbox(ctx, app, ours.Name, client.StopOptions{Force: true})).Unsaved, "big.bin was too large")
	events := expect.Must(admin.Events(ctx, app, gitshelf.EventQuery{Demand: "login"})).Events
	asked, ended := events[len(events)-2], events[len(events)-1]
	if asked.Actor.Token != token.ID || asked.Operation.Action != gitshelf.SandboxDelete || !asked.Operation.Force || ended.Operation.Result.Unsaved == "" {
		t.Errorf("the record is %+v of %+v, and %+v", asked.Operation, asked.Actor, ended.Operation)
	}
	expect.Equal(t, "the other's sandbox", expect.Must(zeta.Sandbox(ctx, "zeta/app", "login")), theirs)

	expect.NoError(t, admin.DeleteProject(ctx, "zeta/app"))
	expect.Must(zeta.CreateProject(ctx, gitshelf.ProjectRequest{Name: "zeta/app"}))
	expect.Equal(t, "a later project's sandboxes", expect.Must(zeta.ListSandboxes(ctx, "zeta/app", "")), []gitshelf.Sandbox{})
}

func TestDesk_aRequestThatCanGetNoTokenLeavesNothing(t *testing.T) {
	t.Parallel()
	c, ctx := newCluster(), t.Context()
	admin, gone := as(c.serve(t, gitserver.Config{}), servertest.Admin), gitshelf.Person{Name: "Gone", Email: "gone@example.com"}
	for _, demand := range []string{"login", "Open"} {
		expect.Must(admin.CreateToken(ctx, app, gitshelf.TokenRequest{Demand: demand, Access: gitshelf.AccessWrite}))
	}
	expect.Must(admin.CloseDemand(ctx, app, "login"))
	expect.Must(admin.AddPerson(ctx, gitshelf.AccountRequest{Name: gone.Name, Email: gone.Email}))
	expect.NoError(t, admin.RemovePerson(ctx, gone.Email))
	before := expect.Must(admin.Events(ctx, app, gitshelf.EventQuery{})).Events

	for reason, request := range map[string]gitshelf.SandboxRequest{
		"is closed":     login,
		"spell it Open": {Workspace: "fix", Name: "open"},
		"was removed":   {Workspace: "fix", Name: "new", Person: gone},
	} {
		c.outcomes <- nil
		_, err := admin.CreateSandbox(ctx, app, request, "one key")
		expect.Contains(t, fmt.Sprint(err), reason)
	}
	expect.Equal(t, "the starts", c.created, 0)
	expect.Equal(t, "the events", expect.Must(admin.Events(ctx, app, gitshelf.EventQuery{})).Events, before)
}

// begin sends a create that waits for nothing.
func begin(t *testing.T, s *servertest.Server, name string) {
	t.Helper()
	request := s.Request(t, servertest.Admin, "POST", sandboxes+"?wait=0", strings.NewReader(`{"workspace": "fix", "name": "`+name+`"}`))
	request.Header.Set("Idempotency-Key", name)
	answer := s.Send(t, request)
	expect.Equal(t, "the status of "+answer.Body, answer.Status, http.StatusAccepted)
}

func TestDesk_anOperationOutlivesItsRequest(t *testing.T) {
	t.Parallel()
	c, ctx := newCluster(), t.Context()
	s := c.serve(t, gitserver.Config{})
	admin := as(s, servertest.Admin)

	impatient, hangUp := context.WithCancel(ctx)
	var caller sync.WaitGroup
	caller.Go(func() { _, _ = admin.CreateSandbox(impatient, app, login, "login") })
	testbed.Eventually(t, "it starts", func() bool { return len(expect.Must(c.List(ctx))) == 1 })
	hangUp()
	caller.Wait()
	begin(t, s, "login")
	c.outcomes <- nil
	made := expect.Value(admin.CreateSandbox(ctx, app, login, "login"))(t)
	_, err := admin.CreateSandbox(ctx, app, login, "another key")
	expect.Refused(t, err, gitshelf.ErrConflict, "DELETE "+sandboxes+"/"+made.Name)
	_, err = admin.DeleteSandbox(ctx, app, "login", client.StopOptions{IdempotencyKey: "login"})
	expect.Refused(t, err, gitshelf.ErrRefused, "a different request")
	expect.Must(admin.DeleteSandbox(ctx, app, "login", client.StopOptions{}))
	expect.Equal(t, "a late repeat", expect.Must(admin.CreateSandbox(ctx, app, login, "login")), made)
	expect.Equal(t, "the starts", c.created, 1)

	// The executor keeps nothing of this one, and its words are not for every caller.
	begin(t, s, "doomed")
	c.outcomes <- errors.New("no route to 10.1.2.3")
	testbed.Eventually(t, "the log has the cause", func() bool { return strings.Contains(s.Log.String(), "10.1.2.3") })
	_, err = admin.CreateSandbox(ctx, app, gitshelf.SandboxRequest{Workspace: "fix", Name: "doomed"}, "doomed")
	expect.Refused(t, err, gitshelf.ErrInternal, "under a new one")
	expect.Lacks(t, err.Error()+s.Do(t, servertest.Admin, "GET", servertest.ProjectPath+"/events", "").Body, "10.1.2.3")

	var many sync.WaitGroup
	for letter := 'a'; letter < 'a'+20; letter++ {
		many.Go(func() { begin(t, s, string(letter)) })
	}
	many.Wait()
	expect.Equal(t, "one too many", s.Do(t, servertest.Admin, "POST", sandboxes, `{"workspace": "fix", "name": "more"}`).Status, http.StatusTooManyRequests)
	begin(t, s, "a")
}

func TestDesk_anotherReplicaAnswersAndTakesOver(t *testing.T) {
	storage := testbed.StartStorage(t)
	for _, pair := range storage.S3.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	c, ctx := newCluster(), t.Context()
	shared := gitserver.Config{Database: storage.Database, Blobs: storage.Blobs, MasterKey: storage.MasterKey}
	first, second := c.serve(t, shared), c.serve(t, shared)
	begin(t, first, "login")
	begin(t, second, "login")
	first.Drain()
	c.change(expect.Must(c.List(ctx))[0].Name, func(s *gitshelf.Sandbox) { s.State = gitshelf.SandboxReady })
	admin := as(second, servertest.Admin)
	expect.Equal(t, "the state", expect.Value(admin.CreateSandbox(ctx, app, login, "login"))(t).State, gitshelf.SandboxReady)
	expect.Equal(t, "the starts", c.created, 1)
	expect.Equal(t, "the events", len(expect.Must(admin.Events(ctx, app, gitshelf.EventQuery{Demand: "login"})).Events), 2)
}

func TestLog_isFollowedUntilAccessEnds(t *testing.T) {
	t.Parallel()
	c, ctx := newCluster(), t.Context()
	s := c.serve(t, gitserver.Config{})
	token := serviceOf(t, s, "acme")
	c.outcomes <- nil
	name := expect.Value(as(s, token.Token).CreateSandbox(ctx, app, login, ""))(t).Name
	var followed servertest.Buffer
	ended := make(chan error, 1)
	go func() {
		_, err := as(s, token.Token).FollowSandbox(ctx, app, name, &followed)
		ended <- err
	}()
	// The first stops within a character, and the last is a log that was rotated.
	for _, step := range [][2]string{{"a caf\xc3", "a caf"}, {"a café\n", "a café\n"}, {"new\n", "a café\nnew\n"}} {
		c.change(name, func(*gitshelf.Sandbox) { c.log = step[0] })
		testbed.Eventually(t, "the follower has "+step[1], func() bool { return followed.String() == step[1] })
	}
	expect.Equal(t, "the log from an offset", s.Do(t, token.Token, "GET", sandboxes+"/login/logs?offset=1", "").Body, "ew\n")
	expect.NoError(t, as(s, servertest.Admin).RevokeServiceToken(ctx, "acme", token.ID))
	expect.Refused(t, <-ended, gitshelf.ErrUnauthenticated, "revoked")
}
