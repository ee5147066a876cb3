package sshd

import (
	"context"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/anmitsu/go-shlex"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/gitserver/internal/protocol"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// verb is a closed set, so that it can label a metric.
type verb string

const (
	uploadPack      verb = "git-upload-pack"
	receivePack     verb = "git-receive-pack"
	uploadArchive   verb = "git-upload-archive"
	lfsAuthenticate verb = "git-lfs-authenticate"
	lfsTransfer     verb = "git-lfs-transfer"
	greeting        verb = "greeting"
	unknown         verb = "other"
)

const maxCommandBytes = 4096

// command is what a session asks for.
type command struct {
	verb    verb
	project string
	// upload says that git-lfs means to write.
	upload bool
}

// parseCommand splits a line as a shell would, and expands nothing. The verb is
// set even when the command is refused.
func parseCommand(line string) (command, error) {
	if len(line) > maxCommandBytes {
		return command{verb: unknown}, errUnknownCommand
	}
	words, err := shlex.Split(line, true)
	switch {
	case err != nil:
		return command{verb: unknown}, errUnknownCommand
	case len(words) == 0:
		return command{verb: greeting}, nil
	case len(words) > 1 && words[0] == "git":
		words = append([]string{"git-" + words[1]}, words[2:]...)
	}
	c, operands := command{verb: verb(words[0])}, words[1:]
	switch c.verb {
	case uploadPack, receivePack:
		if len(operands) != 1 {
			return c, refusal.Invalid("%s takes one project and no options", c.verb).Fix("run %s ORG/NAME.git", c.verb)
		}
	case lfsAuthenticate:
		// Old versions of git-lfs add an object id.
		if len(operands) < 2 || len(operands) > 3 || operands[1] != "upload" && operands[1] != "download" {
			return c, refusal.Invalid("%s takes a project and an operation", c.verb).
				Fix("run %s ORG/NAME.git download, or upload", c.verb)
		}
		c.upload = operands[1] == "upload"
	case lfsTransfer:
		// git-lfs tries this first, and falls back by itself when it prints nothing and fails.
		return c, refusal.New(gitshelf.ErrNotFound, "large files travel over HTTP, not SSH").
			Fix("use git-lfs-authenticate, as git-lfs does unless lfs.sshTransfer is always")
	case uploadArchive:
		return c, refusal.New(gitshelf.ErrForbidden, "this server makes no archives").
			Fix("clone with --depth 1, and run git archive in the clone")
	default:
		return command{verb: unknown}, errUnknownCommand
	}
	c.project = projectOf(operands[0])
	return c, nil
}

// It does not repeat the command, which may hold a secret.
var errUnknownCommand = refusal.New(gitshelf.ErrForbidden, "this server gives no shell, and runs only git's commands").
	Fix("use git, as in git clone ssh://git@HOST:PORT/ORG/NAME.git, or run ssh with no command to see who you are")

// projectOf reads a path as people type it. The service judges the name.
func projectOf(path string) string {
	path = strings.TrimPrefix(strings.Trim(strings.ToLower(path), "/"), "~/")
	return strings.TrimSuffix(strings.TrimLeft(path, "/"), ".git")
}

// sshProgram matches the clients that git runs as a program. Libraries that
// speak git, such as go-git, libgit2 and JGit, bring an SSH client of their own.
var sshProgram = regexp.MustCompile(`(?i)^SSH-2\.0-(OpenSSH|PuTTY|TortoiseGitPlink|TortoisePlink|dropbear)`)

// guessAgent stands in for the User-Agent, which a push over SSH does not send
// before the advertisement that depends on it.
func guessAgent(clientVersion, gitProtocol string) string {
	const stockGit, library = "git/2", "library"
	switch {
	case protocol.ParseVersion(gitProtocol) == protocol.V2:
		// git never asks for version 2 in a push. dulwich, which runs OpenSSH, does.
		return library
	case gitProtocol == "version=1", sshProgram.MatchString(clientVersion):
		return stockGit
	}
	return library
}

// lfsGrant tells git-lfs where the batch API is and how to get in.
type lfsGrant struct {
	Href   string `json:"href"`
	Header struct {
		Authorization string
	} `json:"header"`
	// ExpiresIn is in seconds, which a client with a wrong clock also gets right.
	ExpiresIn int `json:"expires_in"`
}

func (s *Server) authenticateLFS(ctx context.Context, call access.Call, c command, out io.Writer) error {
	action, access := auth.ReadProject, gitshelf.AccessRead
	if c.upload {
		action, access = auth.WriteProject, gitshelf.AccessWrite
	}
	if err := s.Service.Access.Authorize(ctx, call, c.project, action); err != nil {
		return err
	}
	project, err := s.Service.Projects.Get(ctx, call, c.project)
	if err != nil {
		return err
	}
	if s.PublicURL == "" {
		return refusal.New(gitshelf.ErrUnavailable, "the server does not know its own HTTP address, where large files go").
			Fix("start it with a public URL")
	}
	secret, expiresAt, err := s.Authority.DelegateLFS(ctx, call.Caller, auth.Target{Name: project.Name, UID: project.UID}, access)
	if err != nil {
		return err
	}
	grant := lfsGrant{Href: s.PublicURL + "/" + project.Name + ".git/info/lfs", ExpiresIn: int(time.Until(expiresAt).Seconds())}
	grant.Header.Authorization = "Bearer " + secret
	return json.NewEncoder(out).Encode(grant)
}
