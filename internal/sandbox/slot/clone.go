package slot

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

const (
	// defaultAgent commits when exec names no thread.
	defaultAgent = "agent"
	standIn      = "gitshelf-origin:"
	// unfilledFile is in a clone's .git until its files are all there.
	unfilledFile = "gitshelf-unfilled"
)

// clone works under a name that no branch can have, so the slot's folder is
// either absent or a whole repository. Its files are for fillDefault to write.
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
	for _, setting := range mount.Trust(cache) {
		uploadPack += " -c " + shell.Quote(setting.Key+"="+setting.Value)
	}
	clone := s.git("", "clone", "--quiet", "--shared", "--no-checkout", "--upload-pack", uploadPack+" upload-pack", "--", cache, partial)
	clone.Config = mount.Trust(cache)
	if err := clone.Run(ctx); err != nil {
		return err
	}
	if err := s.configure(partial); err != nil {
		return err
	}
	if err := s.narrow(ctx, partial); err != nil {
		return err
	}
	if err := s.freeBranch(ctx, partial); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(partial, ".git", unfilledFile), nil, 0o664); err != nil {
		return err
	}
	return os.Rename(partial, s.dir)
}

// narrow makes the clone sparse. Each worktree that is added takes that over.
func (s *slot) narrow(ctx context.Context, dir string) error {
	if s.Sparse == nil {
		return nil
	}
	if err := s.git(dir, append([]string{"sparse-checkout", "set", "--cone", "--skip-checks", "--"}, s.Sparse...)...).Run(ctx); err != nil {
		return err
	}
	for _, folder := range s.Sparse {
		if kind, _ := s.git(dir, "cat-file", "-t", s.found.Start+":"+folder).Text(ctx); kind == "" || kind == "blob" {
			fmt.Fprintf(s.progress, "warning: slot %s is sparse, and has no folder %q yet\n", s.Name, folder)
		}
	}
	return nil
}

// freeBranch detaches HEAD if the run's branch is the default one, which
// can be checked out only once. With no commit to detach at, HEAD gets a name
// that no run's branch can have.
func (s *slot) freeBranch(ctx context.Context, dir string) error {
	head, err := os.ReadFile(filepath.Join(dir, ".git", "HEAD"))
	if err != nil {
		return err
	}
	switch taken := string(head) == "ref: refs/heads/"+s.spec.Branch+"\n"; {
	case s.found.Head == "" && taken:
		return s.git(dir, "symbolic-ref", "HEAD", "refs/heads/"+sandbox.DefaultFolder).Run(ctx)
	case taken:
		return s.git(dir, "update-ref", "--no-deref", "HEAD", s.found.Head).Run(ctx)
	}
	return nil
}

// fillDefault checks out a new clone's files.
func (s *slot) fillDefault(ctx context.Context) error {
	if !exists(s.gitPath(unfilledFile)) {
		return nil
	}
	if s.found.Head != "" {
		// A kill may have left the lock.
		if err := os.RemoveAll(s.gitPath("index.lock")); err != nil {
			return err
		}
		if err := s.git(s.dir, "read-tree", "--reset", "-u", "HEAD").Run(ctx); err != nil {
			return err
		}
	}
	return os.Remove(s.gitPath(unfilledFile))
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
		config.WriteString(setting.Lines())
	}
	return os.WriteFile(path, []byte(config.String()), 0o664)
}

func (s *slot) settings() []git.Setting {
	helper := func(command string) string {
		return strings.Join([]string{Verb, shell.Quote(specFlag + s.spec.File), command, shell.Quote(s.Cache), shell.Quote(s.spec.Name), shell.Quote(s.Name), shell.Quote(s.URL)}, " ")
	}
	settings := []git.Setting{
		{Key: "core.sharedRepository", Value: "group"},
		// The sandbox's routes rewrite upstream's URL, and git remote would show the result. It
		// shows the first URL, which so is a stand-in that becomes upstream's; git config shows the last.
		{Key: "remote.origin.url", Value: standIn},
		{Key: "remote.origin.pushurl", Value: standIn},
		{Key: "url." + s.URL + ".insteadOf", Value: standIn},
		// A relative submodule URL is resolved against this. But git reaches it
		// through "git remote-gitshelf", which an alias can stand for.
		{Key: "remote.origin.url", Value: s.URL},
		{Key: "remote.origin.vcs", Value: "gitshelf"},
		{Key: "alias.remote-gitshelf", Value: "!" + shell.Quote(s.spec.Helper) + " " + helper(remoteCommand)},
		{Key: "protocol.gitshelf.allow", Value: "always"},
		// A plain push then gets as far as the helper, which publishes or says what to run.
		{Key: "push.default", Value: "current"},

		// The variables that exec sets for a thread outrank these.
		{Key: "committer.name", Value: defaultAgent},
		{Key: "committer.email", Value: git.AgentEmail(defaultAgent)},
	}
	settings = append(settings, lfsSettings(s.spec.Helper, helper(lfsCommand))...)
	person := s.spec.Person
	return append(settings,
		git.Setting{Key: "user.name", Value: cmp.Or(person.Name, defaultAgent)},
		git.Setting{Key: "user.email", Value: cmp.Or(person.Email, git.AgentEmail(defaultAgent))})
}
