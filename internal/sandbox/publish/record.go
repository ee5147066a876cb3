package publish

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
)

// record is what a slot's pushes have meant to do. Whether one landed is
// learned from upstream each time.
type record struct {
	// Copies maps a sandbox's commit to each that was made to stand for it, oldest first.
	Copies map[string][]string `json:"copies"`
	// Floors has each tip that was pushed. Its value is the last tip before it that
	// someone else gave the branch, or "". Only commits above that may be replaced.
	Floors map[string]string `json:"floors"`
	// Uploaded lists LFS objects, which the sandbox need not send again.
	Uploaded []string `json:"uploaded,omitempty"`
	// LeftOut lists the tips of the commits elsewhere that the last push named.
	LeftOut []string `json:"leftOut,omitempty"`
	// MovedTo is the URL that the pushes have followed the repository to, or "".
	MovedTo string `json:"movedTo,omitempty"`

	path string
}

func loadRecord(dir string) (*record, error) {
	r := &record{Copies: map[string][]string{}, Floors: map[string]string{}, path: filepath.Join(dir, recordFile)}
	text, err := os.ReadFile(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, r); err != nil {
		return nil, refusal.New(gitshelf.ErrInternal, "the record of this slot's pushes is damaged: %v", err).
			Fix("remove it; the commits that are upstream then count as someone else's:\n  rm %s", shell.Quote(r.path))
	}
	return r, nil
}

func (r *record) save() error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return durable.WriteFile(r.path, text, 0o600)
}

func (r *record) addCopy(original, copied string) {
	if !slices.Contains(r.Copies[original], copied) {
		r.Copies[original] = append(r.Copies[original], copied)
	}
}

// originalOf returns the sandbox's commit that id stands for, which may be id itself.
func (r *record) originalOf(id string) string {
	for original, copied := range r.Copies {
		if slices.Contains(copied, id) {
			return original
		}
	}
	return id
}

// intend records a push that moves the branch from old to tip.
func (r *record) intend(old, tip string) {
	floor, ours := r.Floors[old]
	if !ours {
		floor = old
	}
	r.Floors[tip] = floor
}

// pushedFrom returns the pushed tips that are, or stand for, one of a checkout's commits.
func (r *record) pushedFrom(commits []string) map[string]bool {
	tips := map[string]bool{}
	for _, commit := range commits {
		for _, id := range append([]string{commit}, r.Copies[commit]...) {
			if _, pushed := r.Floors[id]; pushed {
				tips[id] = true
			}
		}
	}
	return tips
}

const recordFile = "record.json"

// ReadRecord returns the record in a job's folder, for where that does not outlast a suspend.
func ReadRecord(dir string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, recordFile)) }

// AdoptRecord gives a folder what ReadRecord returned, unless it has a record of its own.
func AdoptRecord(dir string, record []byte) error {
	if _, err := ReadRecord(dir); !errors.Is(err, fs.ErrNotExist) || len(record) == 0 {
		return nil
	}
	if err := durable.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, recordFile), record, 0o600)
}
