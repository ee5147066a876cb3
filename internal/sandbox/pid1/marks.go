package pid1

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// The files in Spec.Scratch by which the helper's processes and the executor
// tell each other how far a start has come.
const (
	listening = "listening"
	attached  = "attached"
	commanded = "commanded"
	exitFile  = "exit.json"
	// endedFile has the status while the project is being told, before exitFile shows it.
	endedFile = "ended.json"
)

const maxExitBytes = 1 << 10

// AwaitRelays returns once the first process forwards to the host.
func AwaitRelays(ctx context.Context, spec sandbox.Spec) error {
	if len(spec.Relays) == 0 {
		return nil
	}
	return await(ctx, spec, listening)
}

// MarkAttached lets the command start.
func MarkAttached(spec sandbox.Spec) error { return mark(spec, attached) }

// IsAttached is false in a start that is only to search folders for work.
func IsAttached(spec sandbox.Spec) bool { return isMarked(spec, attached) }

func mark(spec sandbox.Spec, name string) error {
	return durable.WriteFile(filepath.Join(spec.Scratch, name), []byte(spec.Start), 0o644)
}

func isMarked(spec sandbox.Spec, name string) bool {
	start, err := os.ReadFile(filepath.Join(spec.Scratch, name))
	return err == nil && string(start) == spec.Start
}

func await(ctx context.Context, spec sandbox.Spec, name string) error {
	for {
		if isMarked(spec, name) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

type exit struct {
	Start  string `json:"start"`
	Status int    `json:"status"`
}

func recordExit(spec sandbox.Spec, name string, status int) error {
	text, err := json.Marshal(exit{spec.Start, status})
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(spec.Scratch, name), text, 0o644)
}

// ExitStatus returns that of the command of one start, or nil. It is for the
// host, so it expects the agent to have put anything in the file's place.
func ExitStatus(scratch, start string) *int { return readExit(scratch, exitFile, start) }

func readExit(scratch, name, start string) *int {
	file, err := sandbox.OpenInScratch(scratch, name)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	var ended exit
	if json.NewDecoder(io.LimitReader(file, maxExitBytes)).Decode(&ended) != nil || ended.Start != start {
		return nil
	}
	return &ended.Status
}
