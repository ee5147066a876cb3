// Package inpod is what gitshelf's image does in a sandbox's pod: it attaches
// before the agent's container starts, and publishes beside it.
package inpod

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/internal/claim"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

const (
	// BinDir is where the attach container leaves the helper for the agent's.
	BinDir = "/gitshelf/bin"
	// ShelfVolumeDir is where it has the volume whose ShelfFolder becomes /project.
	// The volume itself is root's, and git distrusts a checkout of another user's.
	ShelfVolumeDir = "/gitshelf/shelf"
	ShelfFolder    = "project"
	// PodUIDVariable tells the attach container which answers are its own.
	PodUIDVariable = "GITSHELF_POD_UID"

	serverPatience = 2 * time.Minute
	terminationLog = "/dev/termination-log"
	// maxOutcomeBytes is what the kubelet keeps of that file.
	maxOutcomeBytes = 4096
)

// Outcome is the attach container's termination message.
type Outcome struct {
	Failure string `json:"failure,omitempty"`
	// Reviews maps a slot's name to its worktree of the review commit.
	Reviews map[string]string `json:"reviews,omitempty"`
	// Missing says what of its saved work could not be restored.
	Missing string `json:"missing,omitempty"`
}

// Attach waits for the node's cache, and then attaches the slots and the shelf.
func Attach(ctx context.Context, progress io.Writer) error {
	attached, err := attach(ctx, progress)
	outcome := Outcome{Reviews: attached.Reviews, Missing: clip.Bytes(attached.Missing, maxOutcomeBytes/4)}
	if err != nil {
		outcome = Outcome{Failure: err.Error()}
	}
	return errors.Join(err, os.WriteFile(terminationLog, outcome.encode(), 0o644))
}

func (o Outcome) encode() []byte {
	for {
		text, _ := json.Marshal(o) // strings cannot fail
		if len(text) <= maxOutcomeBytes {
			return text
		}
		o = Outcome{Failure: strings.ToValidUTF8(o.Failure[:len(o.Failure)*3/4], "")}
	}
}

func attach(ctx context.Context, progress io.Writer) (none sandbox.Attached, _ error) {
	spec, err := sandbox.Load()
	if err == nil {
		err = installHelper()
	}
	if err != nil {
		return none, err
	}
	for _, slot := range spec.Slots {
		answer, err := claim.In(slot.Cache, os.Getenv(PodUIDVariable), slot.Name).Await(ctx, progress)
		if err != nil {
			return none, fmt.Errorf("wait for the node to fetch %s: %w", slot.URL, err)
		}
		if answer.Failure != "" {
			return none, fmt.Errorf("slot %s: %s", slot.Name, answer.Failure)
		}
		if answer.Stale != "" {
			fmt.Fprintf(progress, "warning: slot %s is attached from the node's cache as it is: %s\n", slot.Name, answer.Stale)
		}
	}
	if spec.Shelf != nil {
		awaitServer(ctx, spec.Shelf.Server, progress)
	}
	return runHelper(ctx, spec, progress)
}

// awaitServer sits out a restart of the server, as during an upgrade. If it stays
// away, the clone says why.
func awaitServer(ctx context.Context, address string, progress io.Writer) {
	server, err := url.Parse(address)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, serverPatience)
	defer cancel()
	dialer := net.Dialer{Timeout: 2 * time.Second}
	for ctx.Err() == nil {
		conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), server.Scheme)))
		if err == nil {
			_ = conn.Close()
			return
		}
		fmt.Fprintln(progress, "Waiting for the server:", err)
		time.Sleep(time.Second)
	}
}

func runHelper(ctx context.Context, spec sandbox.Spec, progress io.Writer) (none sandbox.Attached, _ error) {
	if spec.Shelf != nil {
		spec.Shelf.Dir = filepath.Join(ShelfVolumeDir, ShelfFolder)
		if err := os.MkdirAll(spec.Shelf.Dir, 0o775); err != nil {
			return none, err
		}
	}
	text, _ := json.Marshal(spec) // plain data cannot fail
	specFile := filepath.Join(BinDir, "attach.json")
	if err := os.WriteFile(specFile, text, 0o644); err != nil {
		return none, err
	}
	helper := exec.CommandContext(ctx, names.Helper, sandbox.AttachCommand)
	helper.Env, helper.Stderr = append(os.Environ(), sandbox.SpecVariable+"="+specFile), progress
	output, err := helper.Output()
	var reply sandbox.Reply[sandbox.Attached]
	if err := cmp.Or(err, json.Unmarshal(output, &reply)); err != nil {
		return none, fmt.Errorf("run %s %s: %w", names.Helper, sandbox.AttachCommand, err)
	}
	return reply.Result, reply.Err()
}

func installHelper() error {
	program, err := os.ReadFile(names.Helper)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(BinDir, filepath.Base(names.Helper)), program, 0o755)
}
