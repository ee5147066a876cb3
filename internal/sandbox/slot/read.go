package slot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// readerPatience covers a change of keepers, and a restart of a node's cache agent.
const readerPatience = 15 * time.Second

// anyClone serves a git that is no slot's, and whose URL the sandbox's routes have sent here.
type anyClone struct{ spec sandbox.Spec }

func (a anyClone) reader() mount.Reader {
	return mount.Reader{Socket: a.spec.Reader, Patience: readerPatience}
}

// slotAt returns the slot that has the URL in any spelling, or nil.
func (a anyClone) slotAt(url string) *origin {
	for _, slot := range a.spec.Slots {
		if isSame(slot.URL, url) {
			return &origin{mount: mount.Mount(slot.Cache), url: slot.URL, spec: a.spec}
		}
	}
	return nil
}

func isSame(one, other string) bool {
	first, firstErr := parseSpelling(one)
	second, secondErr := parseSpelling(other)
	return firstErr == nil && secondErr == nil && first.Identity() == second.Identity()
}

// plainScheme drops what npm and pip put before ssh.
func plainScheme(url string) string { return strings.TrimPrefix(url, "git+") }

func parseSpelling(url string) (repourl.URL, error) { return repourl.Parse(plainScheme(url)) }

// serveGit is the remote helper. It asks the cache before it answers git, so that
// git's own helper can still take over a URL that the cache does not serve.
func (a anyClone) serveGit(ctx context.Context, remote, url string, stdin, stdout *os.File, stderr io.Writer) error {
	if slot := a.slotAt(url); slot != nil {
		return connect(stdin, stdout, url, func() error {
			slot.refresh(ctx, stderr)
			return slot.uploadPack(ctx, stdin, stdout, stderr)
		})
	}
	stream, err := a.reader().Repository(ctx, plainScheme(url))
	if errors.Is(err, mount.ErrUnlisted) {
		return goDirect(ctx, remote, url, stdin, stdout, stderr)
	}
	if err != nil {
		return refusal.New(gitshelf.ErrUnavailable, "%s comes through the cache: %s", repourl.Redact(url), oneLine(err.Error())).
			Fix("check the URL, and try again; if it is right, a person has to check its entry in git.credentials, with: gitshelf status")
	}
	defer func() { _ = stream.Close() }()
	if stream.Stale != "" {
		fmt.Fprintf(stderr, "warning: serving a stale cache of %s: %s\n", url, oneLine(stream.Stale))
	}
	// git may go on to this repository's own submodules. Where that fails, it says so.
	_ = writeRoutes(a.spec, stream.Submodules)
	return connect(stdin, stdout, url, func() error {
		go stream.Send(stdin)
		_, err := io.Copy(stdout, stream)
		return err
	})
}

// connect speaks gitremote-helpers(7) up to where git talks to upload-pack.
func connect(stdin io.Reader, stdout io.Writer, url string, uploadPack func() error) error {
	for {
		switch line, err := readLine(stdin); {
		case errors.Is(err, io.EOF) || err == nil && line == "":
			return nil
		case err != nil:
			return err
		case line == "capabilities":
			fmt.Fprint(stdout, "connect\n\n")
		case line == "connect git-upload-pack":
			fmt.Fprintln(stdout)
			return uploadPack()
		default:
			return refusal.Invalid("%s comes through the cache, which can only be fetched from, and git asked for %q", repourl.Redact(url), line).
				Fix("clone it, and work with the clone")
		}
	}
}

// goDirect does what git would have done without a route.
func goDirect(ctx context.Context, remote, url string, stdin, stdout *os.File, stderr io.Writer) error {
	u, err := parseSpelling(url)
	if err != nil {
		return err
	}
	if u.Scheme != repourl.SSH {
		if u.Scheme == repourl.Git { // git has no helper for its own protocol.
			url = u.HTTPS()
		}
		return git.Command{GitDir: os.Getenv("GIT_DIR"), Args: []string{"remote-https", remote, url}, Stdin: stdin, Stdout: stdout, Stderr: stderr}.RunAsUser(ctx)
	}
	return connect(stdin, stdout, url, func() error {
		configured, _ := callersGit(ctx, "config", "--get", "core.sshCommand")
		program, path := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), configured, "ssh"), u.Path
		if strings.Contains(url, "://") {
			path = "/" + path
		}
		args := []string{"-c", program + ` "$@"`, "ssh", "-p", cmp.Or(u.Port, "22"), "-l", cmp.Or(u.User, "git"), u.Host, "git-upload-pack " + shell.Quote(path)}
		ssh := exec.CommandContext(ctx, "/bin/sh", args...)
		ssh.Stdin, ssh.Stdout, ssh.Stderr = stdin, stdout, stderr
		return ssh.Run()
	})
}

// lfs is git-lfs's agent in a clone of a routed URL.
func (a anyClone) lfs() lfsAgent {
	return lfsAgent{
		open: func(ctx context.Context, remote string, object lfspointer.Pointer) (io.ReadCloser, error) {
			url, _ := callersGit(ctx, "config", "--get", "remote."+remote+".url")
			url = strings.TrimPrefix(cmp.Or(url, remote), transport+"::")
			if slot := a.slotAt(url); slot != nil {
				return slot.openObject(ctx, object)
			}
			stream, err := a.reader().Object(ctx, plainScheme(url), object)
			if err != nil {
				return nil, lacksObject(err)
			}
			return stream, nil
		},
		uploads: refusal.Invalid("this repository comes through the cache, which takes no LFS objects").Fix("to publish to it, make it a slot of the workspace"),
	}
}
