package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	shelfclient "github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git/credential"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// reportPatience is how long a deletion waits for a server that is away.
const reportPatience = 10 * time.Minute

// Server is how the operator reaches gitshelf's.
type Server struct {
	URL  string
	HTTP *http.Client
	// IdentityFile has the operator's own ServiceAccount token for the server. It may be "".
	IdentityFile string
}

func (s *Server) client(token string) (*shelfclient.Client, error) {
	return shelfclient.New(shelfclient.Config{URL: s.URL, Token: token, HTTPClient: s.HTTP})
}

// serviceToken returns "" for a namespace that has none.
func serviceToken(ctx context.Context, live client.Reader, namespace string) (string, error) {
	var secret corev1.Secret
	err := live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: names.ServiceTokenSecret}, &secret)
	return string(secret.Data[names.ServiceTokenKey]), client.IgnoreNotFound(err)
}

// connection acts for a sandbox's namespace.
type connection struct {
	*shelfclient.Client
	// asService is set if it does so with that namespace's service token, and not as the operator.
	asService bool
}

// server takes the namespace's service token if it has one, and otherwise the operator's own identity.
func (p *pass) server(ctx context.Context) (connection, error) {
	token, err := serviceToken(ctx, p.live, p.Namespace)
	if err != nil {
		return connection{}, err
	}
	if token != "" {
		p.lastServiceTokens.Store(p.Namespace, token)
		server, err := p.Server.client(token)
		return connection{server, true}, err
	}
	identity, err := credential.ReadToken(p.Server.IdentityFile)
	if err != nil {
		return connection{}, p.noCredential(refusal.Failure("the operator has no identity of its own").Fix("start it with --identity-file"))
	}
	server, err := p.Server.client(wire.OperatorCredential(gitshelf.Namespace{Org: p.org(), Name: p.Namespace}, identity))
	if err == nil {
		_, err = server.Whoami(ctx)
	}
	if errors.Is(err, gitshelf.ErrUnauthenticated) {
		err = p.noCredential(err)
	}
	return connection{Client: server}, err
}

func (p *pass) org() string {
	org, _, _ := strings.Cut(strings.ToLower(p.Spec.Project), "/")
	return org
}

// noCredential names both ways to get one.
func (p *pass) noCredential(refused error) error {
	why, fix := refusal.Split(refused.Error())
	return missingError{v1alpha1.ReasonServiceTokenMissing, refusal.Join(
		fmt.Sprintf("%s, and namespace %s has no Secret %s with the key %s", why, p.Namespace, names.ServiceTokenSecret, names.ServiceTokenKey),
		fmt.Sprintf("%s\nor: gitshelf service-token create %s | kubectl --namespace %s create secret generic %s --from-file %s=/dev/stdin",
			fix, p.org(), p.Namespace, names.ServiceTokenSecret, names.ServiceTokenKey))}
}

// serverForLeaving falls back on the token that the namespace last had, since a
// namespace that is deleted loses its Secrets along with its sandboxes.
func (p *pass) serverForLeaving(ctx context.Context) (*shelfclient.Client, error) {
	server, err := p.server(ctx)
	if last, ok := p.lastServiceTokens.Load(p.Namespace); err != nil && ok && p.Status.Token != nil && !p.Status.Token.Bound {
		p.leavingWith = last.(string)
	}
	if err != nil && p.leavingWith != "" {
		return p.Server.client(p.leavingWith)
	}
	return server.Client, err
}

// checkProject ties the sandbox to its project's uid, and from then on refuses a
// project that has only taken the name.
func (p *pass) checkProject(ctx context.Context, server *shelfclient.Client) error {
	project, err := server.Project(ctx, p.Spec.Project)
	if err != nil {
		return err
	}
	if p.Status.ProjectUID == "" && !p.ranBefore(project) {
		p.Status.ProjectUID = project.UID
	}
	if p.Status.ProjectUID != project.UID {
		return executor.ProjectReplaced(p.Name, p.Spec.Project)
	}
	return nil
}

// ranBefore reports whether a sandbox with no uid on record may have run before
// the project was made, and so for another of that name.
func (p *pass) ranBefore(project gitshelf.Project) bool {
	// Kubernetes cuts its timestamps to the second.
	return p.Status.Starts > 1 && project.CreatedAt.Truncate(time.Second).After(p.CreationTimestamp.Time)
}

// isTransient reports whether a failure may go away by itself.
func isTransient(err error) bool {
	if _, isMissing := errors.AsType[missingError](err); isMissing || err == nil {
		return false
	}
	refused, ok := errors.AsType[*gitshelf.Error](err)
	return !ok || slices.Contains([]gitshelf.Code{gitshelf.ErrUnavailable, gitshelf.ErrRateLimited, gitshelf.ErrInternal}, refused.Code)
}

// findParked returns the ref that this start's token last parked work under, or
// else the one that it restored, if that is still there.
func (p *pass) findParked(ctx context.Context, server *shelfclient.Client) (string, error) {
	parked := p.Status.Parked
	for query, more := (gitshelf.EventQuery{Type: gitshelf.EventWorkParked, Demand: p.Spec.Demand}), true; more; {
		page, err := server.Events(ctx, p.Spec.Project, query)
		if err != nil {
			return parked, err
		}
		for _, event := range page.Events {
			if event.Actor.Token == p.Status.Token.ID {
				parked = event.Ref
			}
		}
		query.After, query.UID, more = page.Next, page.UID, page.More
	}
	if parked == "" {
		return "", nil
	}
	refs, err := server.ListRefs(ctx, p.Spec.Project)
	if err == nil && !slices.ContainsFunc(refs, func(ref gitshelf.Ref) bool { return ref.Name == parked }) {
		return "", nil
	}
	return parked, err
}

// report sends the changes of state that the journal lacks, in order. One that the server
// refuses is dropped, since it would hold up the rest for good.
func (p *pass) report(ctx context.Context) {
	for len(p.Status.Unreported) > 0 && !p.awaitsEnding(p.Status.Unreported[0]) {
		change := p.Status.Unreported[0]
		server, err := p.serverForLeaving(ctx)
		if err == nil && (p.Status.ProjectUID != "" || p.Status.Starts > 1) {
			err = p.checkProject(ctx, server)
		}
		if err == nil {
			report := gitshelf.SandboxReport{
				Name: p.Name, State: gitshelf.SandboxState(change.State), Demand: p.Spec.Demand,
				Workspace: p.Annotations[names.Workspace], Executor: "kubernetes", Reason: change.Reason, Parked: change.Parked,
				UID: string(p.UID), Saved: change.Saved, Unsaved: change.Unsaved,
			}
			if change.SavedAt != nil {
				report.SavedAt = change.SavedAt.UTC()
			}
			_, err = server.ReportSandbox(ctx, p.Spec.Project, report, fmt.Sprintf("%s/%d/%s", p.UID, change.Start, change.State))
		}
		if isTransient(err) {
			p.lookAgainIn(retryInterval)
			return
		}
		if err != nil {
			p.warn("NotReported", fmt.Sprintf("the project's journal was not told that it is %s: %v", change.State, err))
		}
		p.Status.Unreported = p.Status.Unreported[1:]
	}
}
