package auth

import (
	"fmt"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Only a token whose signature holds gets a refusal that names its project or
// demand, and none repeats what the caller sent.

const anyTokenCommand = "gitshelf token create ORG/NAME --demand D --access write"

func createCommand(project, demand string, access gitshelf.Access) string {
	return fmt.Sprintf("gitshelf token create %s --demand %s --access %s", project, demand, access)
}

func unauthenticated(format string, args ...any) refusal.Draft {
	return refusal.New(gitshelf.ErrUnauthenticated, format, args...)
}

func missingToken() error {
	return unauthenticated("a token is required").
		Fix("send one as git's password or as a Bearer token. A person runs gitshelf login URL; for a demand: %s", anyTokenCommand)
}

func malformedToken() error {
	return unauthenticated("the token is neither this server's admin token nor a well-formed token of another kind").
		Fix("check that it was copied whole, or get a new one: %s", anyTokenCommand)
}

func foreignToken() error {
	return unauthenticated("this server does not know the token: it was altered, is from another server, or expired long ago").
		Fix("get a new one from this server: %s", anyTokenCommand)
}

func (g grant) expired() error {
	return unauthenticated("the token expired at %s", timestamp(g.token.ExpiresAt)).Fix("%s", g.renewal())
}

func (g grant) revoked() error {
	return unauthenticated("the token was revoked at %s", timestamp(g.token.RevokedAt)).Fix("%s", g.renewal())
}

// renewal makes a token that is no wider than this one, and as well attributed.
func (g grant) renewal() string {
	if pod := g.token.Pod; pod.UID != "" {
		return fmt.Sprintf("have a person bind a new grant to the pod %s/%s; for a Sandbox: gitshelf workspace resume NAME", pod.Namespace, pod.Name)
	}
	command := createCommand(g.project.Name, g.token.Demand, g.token.Access)
	if person := g.token.Person; person.Email != "" {
		command += " --person " + shell.Quote(person.Name+" <"+person.Email+">")
	}
	if g.token.Agent != "" {
		command += " --agent " + shell.Quote(g.token.Agent)
	}
	for _, path := range g.token.Paths {
		command += " --path " + shell.Quote(path)
	}
	return "get a new one: " + command
}

func (g grant) demandClosed(demand journal.Demand) error {
	return unauthenticated("the token was revoked: its demand %s was closed at %s", demand.ID, timestamp(demand.ClosedAt)).
		Fix("get a token for a new demand: %s", createCommand(g.project.Name, "NEW-DEMAND", g.token.Access))
}

func (g grant) projectDeleted() error {
	return unauthenticated("the token's project %s was deleted at %s", g.project.Name, timestamp(g.project.DeletedAt)).
		Fix("restore it: gitshelf project undelete %s\nor, if a new project has the name, %s", g.project.Name, g.renewal())
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

const useAdminToken = "use the admin token: set GITSHELF_TOKEN to the content of admin.token in the server's data folder"

func forbidden(format string, args ...any) refusal.Draft {
	return refusal.New(gitshelf.ErrForbidden, format, args...)
}

func memberCommand(scope, person string, access gitshelf.Access) string {
	return fmt.Sprintf("gitshelf member add %s --person %s --access %s", shell.Quote(scope), shell.Quote(person), access)
}

func serviceTokenCommand(org string) string { return "gitshelf service-token create " + org }

func restoreCommand(account journal.Account) string { return "gitshelf person restore " + account.ID }

func secretEnded(secret gitshelf.Secret, how string, when time.Time) error {
	ended := unauthenticated("the token %s at %s", how, timestamp(when))
	if secret.Org != "" {
		return ended.Fix("have an admin of the organisation make a new one: %s", serviceTokenCommand(secret.Org))
	}
	return ended.Fix("sign in with gitshelf login URL, or have an admin make a new one: gitshelf person token create --person %s", secret.Account)
}

func otherIssuer(trusted string) error {
	if trusted == "" {
		return unauthenticated("this server does not know the token: it is the JWT of an identity provider, and the server trusts none").
			Fix("use a personal token, or start the server with --oidc-issuer; for a demand: %s", anyTokenCommand)
	}
	return unauthenticated("the JWT's issuer is not %s", trusted).
		Fix("sign in with gitshelf login URL; if the two differ only in spelling, start the server with the JWT's iss as --oidc-issuer")
}
