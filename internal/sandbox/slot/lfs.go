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
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

// transfer is a message of git-lfs's custom transfer protocol, in either direction.
type transfer struct {
	Event string         `json:"event,omitempty"`
	OID   string         `json:"oid,omitempty"`
	Size  int64          `json:"size,omitempty"`
	Path  string         `json:"path,omitempty"`
	Error *transferError `json:"error,omitempty"`
}

type transferError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// serveLFS hands git-lfs copies of the cache's objects.
func (o origin) serveLFS(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	requests, replies := json.NewDecoder(stdin), json.NewEncoder(stdout)
	var tempDir string
	for {
		var request, reply transfer
		err := requests.Decode(&request)
		switch {
		case errors.Is(err, io.EOF) || request.Event == "terminate":
			return nil
		case err != nil:
			return fmt.Errorf("read git-lfs's request: %w", err)
		case request.Event == "init":
			tempDir, err = lfsTempDir(ctx)
		case request.Event == "download":
			reply = transfer{Event: "complete", OID: request.OID}
			reply.Path, err = o.copyObject(ctx, lfspointer.Pointer{OID: request.OID, Size: request.Size}, tempDir)
		case o.declared.AgentPushes:
			// This is git-lfs's pre-push hook. The push that follows takes the objects along.
			reply = transfer{Event: "complete", OID: request.OID}
		default:
			reply, err = transfer{Event: "complete", OID: request.OID}, o.pushRefusal()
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

func (o origin) copyObject(ctx context.Context, object lfspointer.Pointer, dir string) (string, error) {
	source, err := o.openObject(ctx, object)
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
	if !object.Valid() {
		return nil, fmt.Errorf("%q is no LFS object", object.OID)
	}
	file, err := os.Open(o.mount.ObjectPath(object))
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := o.mount.Ask(ctx, mount.Request{Verb: mount.Refresh, Object: &object}); err != nil {
		return nil, &gitshelf.Error{
			Code: gitshelf.ErrUnavailable, Message: "the cache lacks this LFS object: " + oneLine(err.Error()),
			Fix: "try again later, or go on without the bytes by setting GIT_LFS_SKIP_SMUDGE=1",
		}
	}
	return os.Open(o.mount.ObjectPath(object))
}
