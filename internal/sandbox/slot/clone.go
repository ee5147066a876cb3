package slot

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// defaultAgent commits when exec names no thread.
const defaultAgent = "agent"

// clone works under a name that no branch can have, so the slot's folder is
// either whole or absent.
func (s *slot) clone(ctx context.Context) error {
	partial := filepath.Join(filepath.Dir(s.dir), ".partial")
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	cache, err := filepath.EvalSymlinks(s.Cache)
	if err != nil {
		return err
	}
	// git passes no -c on to the upload-pack of a local clone.
	uploadPack := "git"
	for _, setting := range trust(cache) {
		uploadPack += " -c " + shell.Quote(setting.Key+"="+setting.Value)
	}
	clone := s.git("", "clone", "--quiet", "--shared", "--no-checkout", "--upload-pack", uploadPack+" upload-pack", "--", cache, partial)
	clone.Config = trust(cache)
	if err := clone.Run(ctx); err != nil {
		return err
	}
	if err := s.configure(partial); err != nil {
		return err
	}
	if err := s.checkOutDefault(ctx, partial); err != nil {
		return err
	}
	return os.Rename(partial, s.dir)
}

// trust lets one command read a cache that belongs to another user.
func trust(cache string) []git.Setting {
	// The upload-pack of some versions enters the folder, and then calls it ".".
	return []git.Setting{{Key: "safe.directory", Value: cache}, {Key: "safe.directory", Value: "."}}
}

// checkOutDefault detaches HEAD if the run's branch is the default one, which
// can be checked out only once. With no commit to detach at, HEAD gets a name
// that no run's branch can have.
func (s *slot) checkOutDefault(ctx context.Context, dir string) error {
	head, err := os.ReadFile(filepath.Join(dir, ".git", "HEAD"))
	if err != nil {
		return err
	}
	switch taken := string(head) == "ref: refs/heads/"+s.spec.Branch+"\n"; {
	case s.found.Head == "" && taken:
		return s.git(dir, "symbolic-ref", "HEAD", "refs/heads/"+sandbox.DefaultFolder).Run(ctx)
	case s.found.Head == "":
		return nil
	case taken:
		if err := s.git(dir, "update-ref", "--no-deref", "HEAD", s.found.Head).Run(ctx); err != nil {
			return err
		}
	}
	return s.git(dir, "reset", "--quiet", "--hard", s.found.Head).Run(ctx)
}

// configure writes the settings at once, where git config would take a process for each.
func (s *slot) configure(dir string) error {
	path := filepath.Join(dir, ".git", "config")
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var config strings.Builder
	for line := range strings.Lines(string(old)) {
		if !strings.HasPrefix(line, "\turl = ") { // the cache's path
			config.WriteString(line)
		}
	}
	for _, setting := range s.settings() {
		config.WriteString(configLines(setting))
	}
	return os.WriteFile(path, []byte(config.String()), 0o664)
}

func (s *slot) settings() []git.Setting {
	helper := func(command string) string {
		return strings.Join([]string{Verb, shell.Quote(specFlag + s.spec.File), command, shell.Quote(s.Cache), shell.Quote(s.spec.Name), shell.Quote(s.Name), shell.Quote(s.URL)}, " ")
	}
	settings := []git.Setting{
		{Key: "core.sharedRepository", Value: "group"},
		// A relative submodule URL is resolved against this. But git reaches it
		// through "git remote-gitshelf", which an alias can stand for.
		{Key: "remote.origin.url", Value: s.URL},
		{Key: "remote.origin.vcs", Value: "gitshelf"},
		{Key: "alias.remote-gitshelf", Value: "!" + shell.Quote(s.spec.Helper) + " " + helper(remoteCommand)},
		{Key: "protocol.gitshelf.allow", Value: "always"},
		// A plain push then gets as far as the helper, which publishes or says what to run.
		{Key: "push.default", Value: "current"},

		{Key: "filter.lfs.process", Value: "git-lfs filter-process"},
		{Key: "filter.lfs.clean", Value: "git-lfs clean -- %f"},
		{Key: "filter.lfs.smudge", Value: "git-lfs smudge -- %f"},
		{Key: "filter.lfs.required", Value: "true"},
		{Key: "lfs.standalonetransferagent", Value: "gitshelf"},
		{Key: "lfs.customtransfer.gitshelf.path", Value: s.spec.Helper},
		{Key: "lfs.customtransfer.gitshelf.args", Value: helper(lfsCommand)},
		// These keep git-lfs off the network, and outrank .lfsconfig.
		{Key: "lfs.url", Value: "file:///gitshelf-cache"},
		{Key: "lfs.pushurl", Value: "file:///gitshelf-cache"},
		{Key: "lfs.locksverify", Value: "false"},
		// Only the publisher can tell whether upstream has an object that the slot lacks.
		{Key: "lfs.allowincompletepush", Value: "true"},
		{Key: "lfs.fetchinclude", Value: ""},
		{Key: "lfs.fetchexclude", Value: ""},
		{Key: "lfs.skipdownloaderrors", Value: "false"},
		{Key: "lfs.transfer.maxretries", Value: "1"},

		// The variables that exec sets for a thread outrank these.
		{Key: "committer.name", Value: defaultAgent},
		{Key: "committer.email", Value: git.AgentEmail(defaultAgent)},
	}
	person := s.spec.Person
	return append(settings,
		git.Setting{Key: "user.name", Value: cmp.Or(person.Name, defaultAgent)},
		git.Setting{Key: "user.email", Value: cmp.Or(person.Email, git.AgentEmail(defaultAgent))})
}

var configEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func configLines(setting git.Setting) string {
	dot := strings.LastIndex(setting.Key, ".")
	section := setting.Key[:dot]
	if name, subsection, ok := strings.Cut(section, "."); ok {
		section = name + ` "` + subsection + `"`
	}
	return fmt.Sprintf("[%s]\n\t%s = \"%s\"\n", section, setting.Key[dot+1:], configEscapes.Replace(setting.Value))
}
