package checkout

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
)

// identitySettings make the person the author and the agent thread the
// committer. Where the token names neither, the user's own identity stands;
// without one, whatever the token does name fills in, so that a commit works.
func identitySettings(actor gitshelf.Actor, ownIdentity bool) []git.Setting {
	author, committer := actor.Person, actor.Person
	if actor.Agent != "" {
		committer = agentIdentity(actor.Agent)
	}
	if !ownIdentity {
		committer = withAddress(committer, agentIdentity(cmp.Or(actor.Demand, actor.Token)))
		author = withAddress(author, committer)
	}
	return shelfclone.CommitSettings(author, committer)
}

// withAddress returns who as git can name them, or standIn if they are nobody.
func withAddress(who, standIn gitshelf.Person) gitshelf.Person {
	if who.Email == "" && who.ID != "" {
		who.Email = git.PersonEmail(who.ID)
	}
	if who.Email == "" {
		return standIn
	}
	return who
}

func agentIdentity(name string) gitshelf.Person {
	return gitshelf.Person{Name: name, Email: git.AgentEmail(name)}
}

// hasOwnIdentity asks about the checkout to come, so that the settings of a
// repository around the working directory do not count.
func hasOwnIdentity(ctx context.Context, user usergit.Git, dir string) bool {
	_, ok := user.In(filepath.Join(dir, ".git")).
		With(git.Setting{Key: "user.useConfigOnly", Value: "true"}).
		Ask(ctx, "var", "GIT_AUTHOR_IDENT")
	return ok
}
