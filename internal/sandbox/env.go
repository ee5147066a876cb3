package sandbox

import (
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// Env returns the NAME=VALUE pairs that let a script find things on any executor.
func (s Spec) Env(specFile string) []string {
	env := []string{SpecVariable + "=" + specFile, "GITSHELF_SANDBOX=" + s.Name, "GITSHELF_WORK=" + s.Work}
	if s.Branch != "" {
		env = append(env, "GITSHELF_BRANCH="+s.Branch)
	}
	if shelf := s.Shelf; shelf != nil {
		env = append(env, "GITSHELF_SHELF="+shelf.Dir, "GITSHELF_PROJECT="+shelf.Project, "GITSHELF_DEMAND="+shelf.Demand,
			credential.URLVariable+"="+shelf.Server, credential.TokenFileVariable+"="+shelf.TokenFile)
	}
	return env
}

// SecretEnv returns the pair that names the folder of a Secret's files.
func SecretEnv(secret, dir string) string {
	return "GITSHELF_SECRET_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(secret)) + "=" + dir
}

// ThreadEnv returns the pairs that make an agent thread the committer, and none for "".
func ThreadEnv(agent string) []string {
	if agent == "" {
		return nil
	}
	return []string{"GITSHELF_AGENT=" + agent, "GIT_COMMITTER_NAME=" + agent, "GIT_COMMITTER_EMAIL=" + git.AgentEmail(agent)}
}
