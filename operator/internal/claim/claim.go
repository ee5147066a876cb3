// Package claim is how a pod asks its node's cache agent for a repository, and
// hears back. The claim is an annotation. The answer is a file in the cache
// folder that the pod mounts, so it needs no API server, and crosses into a VM.
package claim

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/durable"
)

const (
	answersFolder = "answers"
	pollInterval  = 20 * time.Millisecond
)

// Claim asks for one slot's repository to be fetched.
type Claim struct {
	Slot string `json:"slot"`
	// Repo is in the pod's namespace, and Key is that of the cache that the pod mounts.
	Repo string `json:"repo"`
	Key  string `json:"key"`
	// These say whose LFS objects to cache.
	Ref    string `json:"ref,omitempty"`
	Branch string `json:"branch,omitempty"`
	Review string `json:"review,omitempty"`
	mount.Checkout
}

// Answer says how the fetch went.
type Answer struct {
	// Stale is git's error when the cache will do as it is, and Failure when it will not.
	Stale   string `json:"stale,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// Box is where the answer to one claim goes.
type Box struct{ path string }

// In returns the box of one pod's slot, in a cache folder.
func In(cache, podUID, slot string) Box {
	return Box{filepath.Join(cache, answersFolder, podUID+"."+slot)}
}

func (b Box) answerFile() string   { return b.path + ".json" }
func (b Box) progressFile() string { return b.path + ".progress" }

// Answered reports whether the box has its answer.
func (b Box) Answered() bool {
	_, err := os.Stat(b.answerFile())
	return err == nil
}

// Progress opens the file that Await copies while it waits.
func (b Box) Progress() (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(b.path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(b.progressFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
}

// Put answers the claim.
func (b Box) Put(answer Answer) error {
	text, err := json.Marshal(answer)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(b.path), 0o755)
	}
	if err != nil {
		return err
	}
	return durable.WriteFile(b.answerFile(), text, 0o644)
}

// Await returns the answer once it is there.
func (b Box) Await(ctx context.Context, progress io.Writer) (answer Answer, _ error) {
	var shown int64
	for {
		text, err := os.ReadFile(b.answerFile())
		shown += b.show(progress, shown)
		if err == nil {
			return answer, json.Unmarshal(text, &answer)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return answer, err
		}
		select {
		case <-ctx.Done():
			return answer, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (b Box) show(progress io.Writer, from int64) (copied int64) {
	file, err := os.Open(b.progressFile())
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	copied, _ = io.Copy(progress, io.NewSectionReader(file, from, 1<<30))
	return copied
}

// Prune deletes a cache's boxes of the pods that have gone.
func Prune(cache string, live func(podUID string) bool) error {
	folder := filepath.Join(cache, answersFolder)
	files, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		// A name that starts with a dot is an answer being written.
		if uid, _, _ := strings.Cut(file.Name(), "."); uid != "" && !live(uid) {
			err = errors.Join(err, os.Remove(filepath.Join(folder, file.Name())))
		}
	}
	return err
}
