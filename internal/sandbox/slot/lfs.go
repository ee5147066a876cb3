package slot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// transfer is a message of git-lfs's custom transfer protocol, in either direction.
type transfer struct {
	Event  string         `json:"event,omitempty"`
	Remote string         `json:"remote,omitempty"`
	OID    string         `json:"oid,omitempty"`
	Size   int64          `json:"size,omitempty"`
	Path   string         `json:"path,omitempty"`
	Error  *transferError `json:"error,omitempty"`
}

type transferError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// lfsSettings make git-lfs ask the helper, with those arguments.
func lfsSettings(helper, args string) []git.Setting {
	return []git.Setting{
		{Key: "filter.lfs.process", Value: "git-lfs filter-process"},
		{Key: "filter.lfs.clean", Value: "git-lfs clean -- %f"},
		{Key: "filter.lfs.smudge", Value: "git-lfs smudge -- %f"},
		{Key: "filter.lfs.required", Value: "true"},
		// git-lfs would write this during one checkout, and lock the config while the other sets its branch's upstream.
		{Key: "lfs.repositoryformatversion", Value: "0"},
		{Key: "lfs.standalonetransferagent", Value: "gitshelf"},
		{Key: "lfs.customtransfer.gitshelf.path", Value: helper},
		{Key: "lfs.customtransfer.gitshelf.args", Value: args},
		// These keep git-lfs off the network, and outrank .lfsconfig.
		{Key: "lfs.url", Value: "file:///gitshelf-cache"},
		{Key: "lfs.pushurl", Value: "file:///gitshelf-cache"},
		{Key: "lfs.locksverify", Value: "false"},
		// Only the publisher can tell whether upstream has an object that the slot lacks.
		{Key: "lfs.allowincompletepush", Value: "true"},
		{Key: "lfs.transfer.maxretries", Value: "1"},
	}
}

// lfsAgent hands git-lfs copies of the cache's objects.
type lfsAgent struct {
	open func(ctx context.Context, remote string, object lfspointer.Pointer) (io.ReadCloser, error)
	// uploads is the answer to each, from git-lfs's pre-push hook.
	uploads error
}

func (o origin) lfs() lfsAgent {
	agent := lfsAgent{open: func(ctx context.Context, _ string, object lfspointer.Pointer) (io.ReadCloser, error) {
		return o.openObject(ctx, object)
	}}
	// Where the agent may push, the push that follows takes the objects along.
	if !o.declared.AgentPushes {
		agent.uploads = o.pushRefusal()
	}
	return agent
}

func (a lfsAgent) serve(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	requests, replies := json.NewDecoder(stdin), json.NewEncoder(stdout)
	var remote, tempDir string
	for {
		var request, reply transfer
		err := requests.Decode(&request)
		switch {
		case errors.Is(err, io.EOF) || request.Event == "terminate":
			return nil
		case err != nil:
			return fmt.Errorf("read git-lfs's request: %w", err)
		case request.Event == "init":
			remote = request.Remote
			tempDir, err = lfsTempDir(ctx)
		case request.Event == "download":
			reply = transfer{Event: "complete", OID: request.OID}
			reply.Path, err = a.copyObject(ctx, remote, lfspointer.Pointer{OID: request.OID, Size: request.Size}, tempDir)
		default:
			reply, err = transfer{Event: "complete", OID: request.OID}, a.uploads
		}
		if err != nil {
			reply.Error = &transferError{Code: 1, Message: err.Error()}
		}
		if err := replies.Encode(reply); err != nil {
			return err
		}
	}
}

// lfsTempDir is on the file system of the slot's objects, since git-lfs renames the file.
func lfsTempDir(ctx context.Context) (string, error) {
	gitDir, err := callersGit(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return "", fmt.Errorf("find the repository: %w", err)
	}
	dir := filepath.Join(gitDir, "lfs", "tmp")
	return dir, os.MkdirAll(dir, 0o775)
}

func (a lfsAgent) copyObject(ctx context.Context, remote string, object lfspointer.Pointer, dir string) (string, error) {
	if !object.Valid() {
		return "", fmt.Errorf("%q is no LFS object", object.OID)
	}
	source, err := a.open(ctx, remote, object)
	if err != nil {
		return "", err
	}
	defer func() { _ = source.Close() }()
	target, err := os.CreateTemp(dir, "cached")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(target, source)
	if err = errors.Join(err, target.Chmod(0o664), target.Close()); err != nil {
		return "", errors.Join(err, os.Remove(target.Name()))
	}
	return target.Name(), nil
}

func (o origin) openObject(ctx context.Context, object lfspointer.Pointer) (*os.File, error) {
	file, err := os.Open(o.mount.ObjectPath(object))
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := o.mount.Ask(ctx, mount.Request{Verb: mount.Refresh, Object: &object}); err != nil {
		return nil, lacksObject(err)
	}
	return os.Open(o.mount.ObjectPath(object))
}

func lacksObject(cause error) error {
	return &gitshelf.Error{
		Code: gitshelf.ErrUnavailable, Message: "the cache lacks this LFS object: " + oneLine(cause.Error()),
		Fix: "try again later, or go on without the bytes by setting GIT_LFS_SKIP_SMUDGE=1",
	}
}
