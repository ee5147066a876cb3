// Package forge runs git and git-lfs against a user's own remote.
//
// A secret stays in this process. git asks for it over a socket that answers
// for the remote's host alone, and ssh asks an agent to sign. So it is in no
// argument, variable, config or file.
package forge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// Name stands for the remote in a command's arguments.
const Name = "upstream"

// DefaultStall is how long git may be silent.
const DefaultStall = 2 * time.Minute

// Remote is a repository and what opens it.
type Remote struct {
	URL        repourl.URL
	Credential Credential
	// CAFile adds authorities to the system's. It defaults to GITSHELF_CA_FILE.
	CAFile string
	// LFSEndpoint is the LFS server, on URL's host. It defaults to that of the repository at URL.
	LFSEndpoint string
	// Stall defaults to DefaultStall.
	Stall time.Duration
}

// Command is one run of git, such as: push --porcelain upstream ID:REF.
type Command struct {
	// GitDir is a bare repository whose config no stranger wrote, or "".
	GitDir string
	// Args start with the subcommand, and call the remote Name. clone, fetch
	// and push get --progress, by which a stall is told from slow work.
	Args   []string
	Config []git.Setting
	Env    []string
	Stdin  io.Reader
	// Stdout gets git's output with the secrets taken out.
	Stdout io.Writer
	// Progress gets git's stderr likewise, as it comes.
	Progress io.Writer
	// Lock stays locked for as long as git lives.
	Lock *os.File
}

// Error is a run that failed. It holds no secret.
type Error struct {
	// Message is what git said, without its progress lines.
	Message string
	// Location is where the remote redirects to, or "".
	Location string
	// Denied is set when the remote wants another credential.
	Denied bool
	// Fix may be "".
	Fix string
}

func (e *Error) Error() string { return refusal.Join(e.Message, e.Fix) }

// Code implements refusal.Coded.
func (e *Error) Code() gitshelf.Code {
	if e.Denied {
		return gitshelf.ErrForbidden
	}
	return gitshelf.ErrUnavailable
}

// Run runs the command. When git fails or stalls, the error is an *Error.
func (r Remote) Run(ctx context.Context, command Command) error {
	if r.Credential.GitHubApp != nil {
		return r.runAsApp(ctx, command)
	}
	err := r.runOnce(ctx, command)
	if failure, ok := errors.AsType[*Error](err); ok {
		if moved, again, ok := r.follow(command, failure.Location); ok {
			return moved.runOnce(ctx, again)
		}
	}
	return err
}

func (r Remote) runOnce(ctx context.Context, command Command) error {
	said, err := r.run(ctx, command)
	if exit, ok := errors.AsType[*git.ExitError](err); ok {
		return r.explain(ctx, cmp.Or(said, exit.Error()))
	}
	return err
}

// Output runs the command and returns what it printed, even when it failed.
func (r Remote) Output(ctx context.Context, command Command) ([]byte, error) {
	var stdout bytes.Buffer
	command.Stdout = &stdout
	err := r.Run(ctx, command)
	return stdout.Bytes(), err
}

// Address is the URL without a user, for clone, which takes no remote's name.
func (r Remote) Address() string {
	if r.isHTTP() {
		return withoutUser(r.URL.String())
	}
	return r.URL.String()
}

func (r Remote) isHTTP() bool { return r.URL.Scheme == repourl.HTTPS || r.URL.Scheme == repourl.HTTP }

// run returns the end of what git said on stderr.
func (r Remote) run(ctx context.Context, command Command) (string, error) {
	access, err := r.open(ctx)
	if err != nil {
		return "", err
	}
	defer access.close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	patience := cmp.Or(r.Stall, DefaultStall)
	stall := time.AfterFunc(patience, func() {
		stop(&Error{Message: fmt.Sprintf("%s sent nothing for %s", r.Address(), patience), Fix: "check the network and the remote, and try again"})
	})
	defer stall.Stop()

	var said transcript
	heard := func() { stall.Reset(patience) }
	stdout := r.newRedactor(heard, cmp.Or(command.Stdout, io.Discard))
	stderr := r.newRedactor(heard, io.MultiWriter(&said, lenient{cmp.Or(command.Progress, io.Discard)}))
	err = git.Command{
		GitDir: command.GitDir, Args: withProgress(command.Args),
		Config: slices.Concat(r.settings(), access.config, command.Config),
		Env:    slices.Concat(r.environment(), access.env, command.Env),
		Stdin:  command.Stdin, Stdout: stdout, Stderr: stderr,
		Lock: command.Lock, Litter: access.dir,
	}.Run(ctx)
	unwritten := errors.Join(stdout.flush(), stderr.flush())
	return said.String(), cmp.Or(err, unwritten)
}

func withProgress(args []string) []string {
	if slices.Contains([]string{"clone", "fetch", "push"}, args[0]) {
		return slices.Concat(args[:1], []string{"--progress"}, args[1:])
	}
	return args
}

var proxyVariables = []string{
	"http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
}

func (r Remote) settings() []git.Setting {
	return []git.Setting{
		{Key: "remote." + Name + ".url", Value: r.Address()},
		{Key: "protocol.version", Value: "2"},
		// The new URL could be one that no credential entry admitted.
		{Key: "http.followRedirects", Value: "false"},
		{Key: "fetch.recurseSubmodules", Value: "no"},
		{Key: "push.recurseSubmodules", Value: "no"},
		{Key: "core.hooksPath", Value: os.DevNull},
		// Others borrow what is fetched, so it must last, and never be collected.
		{Key: "core.fsync", Value: "objects,derived-metadata,reference"},
		{Key: "gc.auto", Value: "0"},
		{Key: "maintenance.auto", Value: "false"},
		// These outrank all that a repository's .lfsconfig may say.
		{Key: "lfs.url", Value: r.lfsEndpoint()},
		{Key: "lfs.pushurl", Value: r.lfsEndpoint()},
		{Key: "lfs.gitprotocol", Value: "https"},
		{Key: "lfs.fetchinclude", Value: ""},
		{Key: "lfs.fetchexclude", Value: ""},
		{Key: "lfs.allowincompletepush", Value: "false"},
		{Key: "lfs.skipdownloaderrors", Value: "false"},
		{Key: "lfs.locksverify", Value: "false"},
		// By default a remote that is down is tried eight times.
		{Key: "lfs.transfer.maxretries", Value: "2"},
		// A shared connection would outlive the command, with its login.
		{Key: "lfs.ssh.automultiplex", Value: "false"},
	}
}

func (r Remote) environment() []string {
	env := []string{"GIT_ALLOW_PROTOCOL=" + string(r.URL.Scheme), "GIT_LFS_FORCE_PROGRESS=1"}
	for _, name := range proxyVariables {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (r Remote) lfsEndpoint() string {
	if r.LFSEndpoint != "" {
		return r.LFSEndpoint
	}
	switch r.URL.Scheme {
	case repourl.SSH:
		return r.Address()
	case repourl.Local:
		return (&url.URL{Scheme: "file", Path: r.URL.Path}).String()
	}
	base := r.Address()
	if r.URL.Scheme == repourl.Git {
		base = r.URL.HTTPS()
	}
	return strings.TrimSuffix(strings.TrimRight(base, "/"), ".git") + ".git/info/lfs"
}

// withoutUser drops the user, whose password git would insist on.
func withoutUser(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndex(authority, "@")+1:]
}
