package checkout

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
)

const agentDomain = "agents.gitshelf.invalid"

var unsafeInAddress = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// identitySettings make the person the author and the agent thread the
// committer. Where the token names neither, the user's own identity stands;
// without one, whatever the token does name fills in, so that a commit works.
func identitySettings(actor gitshelf.Actor, ownIdentity bool) []usergit.Setting {
	author, committer := actor.Person, actor.Person
	if actor.Agent != "" {
		committer = agentIdentity(actor.Agent)
	}
	if !ownIdentity {
		committer = cmp.Or(committer, agentIdentity(cmp.Or(actor.Demand, actor.Token)))
		author = cmp.Or(author, committer)
	}
	return append(roleSettings("author", author), roleSettings("committer", committer)...)
}

func roleSettings(role string, who gitshelf.Person) []usergit.Setting {
	if who.Email == "" {
		return nil
	}
	return []usergit.Setting{{Key: role + ".name", Value: cmp.Or(who.Name, who.Email)}, {Key: role + ".email", Value: who.Email}}
}

func agentIdentity(name string) gitshelf.Person {
	local := strings.Trim(unsafeInAddress.ReplaceAllString(name, "-"), "-")
	return gitshelf.Person{Name: name, Email: cmp.Or(local, "agent") + "@" + agentDomain}
}

// hasOwnIdentity asks about the checkout to come, so that the settings of a
// repository around the working directory do not count.
func hasOwnIdentity(ctx context.Context, git usergit.Git, dir string) bool {
	_, ok := git.In(filepath.Join(dir, ".git")).
		With(usergit.Setting{Key: "user.useConfigOnly", Value: "true"}).
		Ask(ctx, "var", "GIT_AUTHOR_IDENT")
	return ok
}
