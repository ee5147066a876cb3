package auth

import (
	"fmt"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/journal"
	"github.com/gitshelf/gitshelf/internal/refusal"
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
		Fix("send one as git's password or as a Bearer token; to get one: %s", anyTokenCommand)
}

func malformedToken() error {
	return unauthenticated("the token is neither this server's admin token nor a well-formed demand token").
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

func (g grant) renewal() string {
	return "get a new one: " + createCommand(g.project.Name, g.token.Demand, g.token.Access)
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
