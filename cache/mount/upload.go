package mount

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
)

// Trust lets one command read a cache that belongs to another user. Its path has no links.
func Trust(cache string) []git.Setting {
	// The upload-pack of some versions enters the folder, and then calls it ".".
	return []git.Setting{{Key: "safe.directory", Value: cache}, {Key: "safe.directory", Value: "."}}
}

// Fetcher is a git that fetches from a cache.
type Fetcher struct {
	// Requests is read until it ends, which may be after UploadPack has returned.
	Requests io.Reader
	// Stderr may be nil.
	Answers, Stderr io.Writer
	// WantsChange is called with each ChangeRef that it asks for, before that is looked up.
	WantsChange func(ref string)
}

// UploadPack serves a fetch. It speaks version 2 of the protocol, which any git
// follows, and in which the client says first what refs it is after.
func (m Mount) UploadPack(ctx context.Context, to Fetcher) error {
	cache, err := filepath.EvalSymlinks(m.Path())
	if err != nil {
		return err
	}
	// With a pipe of its own, git's end is not held up by a client that stays silent.
	requests, relayed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = requests.Close() }()
	go func() {
		defer func() { _ = relayed.Close() }()
		_ = to.relay(relayed) // upload-pack says so if a request was cut short.
	}()
	return git.Command{
		Args: []string{"upload-pack", "--strict", "--", cache}, Env: []string{"GIT_PROTOCOL=version=2"},
		Config: append(Trust(cache), git.Setting{Key: "uploadpack.allowFilter", Value: "true"}),
		Stdin:  requests, Stdout: to.Answers, Stderr: to.Stderr,
	}.Run(ctx)
}

// relay passes on the client's packets. Each starts with its length in four hexadecimal digits.
func (f Fetcher) relay(to io.Writer) error {
	const lengthBytes = 4
	asked := map[string]bool{"": true}
	for {
		packet := make([]byte, lengthBytes)
		if _, err := io.ReadFull(f.Requests, packet); err != nil {
			return err
		}
		length, _ := strconv.ParseUint(string(packet), 16, 16)
		packet = append(packet, make([]byte, max(int(length)-lengthBytes, 0))...)
		if _, err := io.ReadFull(f.Requests, packet[lengthBytes:]); err != nil {
			return err
		}
		if prefix, ok := strings.CutPrefix(strings.TrimSpace(string(packet[lengthBytes:])), "ref-prefix "); ok {
			if slices.Contains(changeFolders, prefix) {
				prefix += "*/head"
			}
			if ref := ChangeRef(prefix); !asked[ref] {
				asked[ref] = true
				f.WantsChange(ref)
			}
		}
		if _, err := to.Write(packet); err != nil {
			return err
		}
	}
}
