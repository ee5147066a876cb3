package saving

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// The saver's files, in Spec.Scratch.
const (
	folderName = "saving"
	stateFile  = "state.json"
	// sentFile has the chain's version, and then a key for each object in it.
	sentFile = "sent"
	// statusFile is for the executor, which may be another user.
	statusFile = "save-status.json"
)

// state is what one save hands to the next. It lasts as long as the sandbox's folders.
type state struct {
	sandbox.SaveStatus
	Key string `json:"key"`
	// Restoring is set until the folders have all of the earlier save. Nothing is saved meanwhile.
	Restoring  bool               `json:"restoring,omitempty"`
	Supersedes []wire.SaveVersion `json:"supersedes,omitempty"`

	// Version, Parts and FirstBytes are the chain's. Manifest is its last.
	Version    string   `json:"version,omitempty"`
	Parts      int      `json:"parts,omitempty"`
	FirstBytes int64    `json:"firstBytes,omitempty"`
	Manifest   manifest `json:"manifest"`
	Final      bool     `json:"final,omitempty"`
	// Fingerprint is that of the work in it, or "" to look again.
	Fingerprint string `json:"fingerprint,omitempty"`
	// TouchedAt is when the store last heard from the sandbox.
	TouchedAt time.Time `json:"touchedAt,omitzero"`
	// Squeeze is the index of the fileLimits in force, and SqueezedAt when the store last had no room.
	Squeeze    int       `json:"squeeze,omitempty"`
	SqueezedAt time.Time `json:"squeezedAt,omitzero"`
}

// saver holds the lock on a sandbox's saving.
type saver struct {
	state
	spec  sandbox.Spec
	dir   string
	store store
	lock  *os.File
	// isNew is set if the folders had no state.
	isNew bool
}

// openSaver takes the lock. patience is how long the server may stay silent.
func openSaver(ctx context.Context, spec sandbox.Spec, patience time.Duration) (_ *saver, err error) {
	s := &saver{spec: spec, dir: filepath.Join(spec.Scratch, folderName)}
	if s.store, err = openStore(spec, patience); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	if s.lock, err = filelock.Take(ctx, filelock.Exclusive, s.path("lock")); err != nil {
		return nil, err
	}
	// With no state it begins a new save, and so overwrites nothing.
	if text, err := os.ReadFile(s.path(stateFile)); err != nil || json.Unmarshal(text, &s.state) != nil {
		s.isNew = true
		s.beginAnew()
	}
	return s, nil
}

func (s *saver) beginAnew() {
	s.state = state{Key: rand.Text(), Manifest: manifest{Format: formatVersion}, SaveStatus: sandbox.SaveStatus{ID: strings.ToLower(rand.Text())}}
}

func (s *saver) close() { filelock.Release(s.lock) }

func (s *saver) path(names ...string) string {
	return filepath.Join(append([]string{s.dir}, names...)...)
}

func (s *saver) record() error {
	text, err := json.Marshal(s.state)
	if err == nil {
		err = durable.WriteFile(s.path(stateFile), text, 0o600)
	}
	if err == nil {
		text, err = json.Marshal(s.SaveStatus)
	}
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(s.spec.Scratch, statusFile), text, 0o644)
}

// sent returns the keys of what the chain has, or nil if that is not known.
func (s *saver) sent() map[string]bool {
	text, _ := os.ReadFile(s.path(sentFile)) // There is none before the first save.
	lines := strings.Split(string(text), "\n")
	if s.Version == "" || lines[0] != s.Version {
		return nil
	}
	has := map[string]bool{}
	for _, key := range lines[1:] {
		has[key] = true
	}
	return has
}

func (s *saver) noteSent(has map[string]bool) error {
	lines := slices.AppendSeq([]string{s.Version}, maps.Keys(has))
	return durable.WriteFile(s.path(sentFile), []byte(strings.Join(lines, "\n")), 0o600)
}

// Status returns how a sandbox's saving stands, or the zero value. It is for the
// host too, so it expects the agent to have put anything in the file's place.
func Status(scratch string) (status sandbox.SaveStatus) {
	const maxBytes = 64 << 10
	file, err := sandbox.OpenInScratch(scratch, statusFile)
	if err != nil {
		return status
	}
	defer func() { _ = file.Close() }()
	if json.NewDecoder(io.LimitReader(file, maxBytes)).Decode(&status) != nil || !status.IsSound() {
		return sandbox.SaveStatus{}
	}
	return status
}
