// Package saving keeps a sandbox's work safe while it runs, and brings it back.
//
// The work is what the shelf's clone and the slots hold that their upstreams lack, and the
// files of HOME that the workspace persists. The agent works meanwhile, so saving writes
// nothing to its repositories and takes none of their locks: the objects and indexes that
// it needs are its own, in the scratch folder.
//
// A save is a chain of parts. The first has everything, and each later one only the objects
// that are new. A chain that has grown long is replaced by a first part again.
package saving

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// formatVersion is that of a save's content, which is a run of entries. Each is a line of
// JSON and then its bytes. Every part ends with a manifest, and the last one counts.
const formatVersion = 1

type entryKind string

const (
	packEntry     entryKind = "pack"     // git objects, none of them a delta against another pack's
	lfsEntry      entryKind = "lfs"      // an LFS object
	chunkEntry    entryKind = "chunk"    // a piece of a file of HOME, compressed
	manifestEntry entryKind = "manifest" // JSON
)

type entry struct {
	Kind entryKind `json:"kind"`
	// Slot is whose pack or LFS object it is, or "" for the shelf's.
	Slot string `json:"slot,omitempty"`
	// ID is the SHA-256 of an LFS object or a chunk.
	ID   string `json:"id,omitempty"`
	Size int64  `json:"size"`
}

// manifest says what the entries before it make up.
type manifest struct {
	Format int `json:"format"`
	// Repositories has only those that hold work.
	Repositories []repository `json:"repositories,omitempty"`
	// Home lists the chunks of a JSON list of homeFile.
	Home []string `json:"home,omitempty"`
	// Outdates is work that the sandbox parked before this save.
	Outdates gitshelf.Ref `json:"outdates,omitzero"`
}

// repository is the shelf's clone or a slot's.
type repository struct {
	// Slot is "" for the shelf.
	Slot string `json:"slot,omitempty"`
	URL  string `json:"url"`
	// Shallow has the commits at which a fetch cut its history.
	Shallow []string `json:"shallow,omitempty"`
	// Worktrees starts with the clone's own, whose snapshot has the refs and stashes.
	Worktrees []savedWorktree `json:"worktrees"`
}

type savedWorktree struct {
	// Dir is the path from the work folder, or "" for the clone's own.
	Dir      string `json:"dir,omitempty"`
	Snapshot string `json:"snapshot"`
	// Main marks the worktree in which the agent was meant to work.
	Main bool `json:"main,omitempty"`
}

func (m manifest) find(slot string) (repository, bool) {
	at := slices.IndexFunc(m.Repositories, func(r repository) bool { return r.Slot == slot })
	if at < 0 {
		return repository{}, false
	}
	return m.Repositories[at], true
}

// nameOf is a repository in a sentence.
func nameOf(slot string) string {
	if slot == "" {
		return "the shelf"
	}
	return "slot " + slot
}

// part is one that is being written.
type part struct {
	file *os.File
	// has holds the keys of what the chain has, this part included.
	has map[string]bool
}

func (p *part) add(e entry, content io.Reader) error {
	if err := json.NewEncoder(p.file).Encode(e); err != nil {
		return err
	}
	_, err := io.CopyN(p.file, content, e.Size)
	return err
}

func (p *part) addFile(e entry, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	e.Size = info.Size()
	return p.add(e, file)
}

// unpacked is a save whose entries are files in a folder.
type unpacked struct {
	manifest
	dir     string
	entries []unpackedEntry
}

type unpackedEntry struct {
	entry
	file string
}

var (
	sha256ID = regexp.MustCompile(`^[0-9a-f]{64}$`)
	commitID = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

	errDamaged = refusal.Failure("the save is damaged, or was made by a newer gitshelf-sandbox").Fix("upgrade gitshelf, or take the save from a backup")
)

// unpack trusts nothing in content, which an agent can have written.
func unpack(content io.Reader, dir string) (u unpacked, _ error) {
	const maxManifestBytes = 4 << 20
	u.dir = dir
	reader := bufio.NewReader(content)
	for {
		line, err := reader.ReadSlice('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return u, u.check()
		}
		var e entry
		switch {
		case err != nil:
			return u, fmt.Errorf("read the save: %w", err)
		case json.Unmarshal(line, &e) != nil || e.Size < 0 || e.ID != "" && !sha256ID.MatchString(e.ID):
			return u, errDamaged
		case e.Kind != manifestEntry:
			err = u.keep(e, reader)
		case e.Size > maxManifestBytes:
			return u, errDamaged
		default:
			text := make([]byte, e.Size)
			u.manifest = manifest{}
			if _, err = io.ReadFull(reader, text); err == nil && json.Unmarshal(text, &u.manifest) != nil {
				return u, errDamaged
			}
		}
		if err != nil {
			return u, fmt.Errorf("read the save: %w", err)
		}
	}
}

func (u *unpacked) keep(e entry, content io.Reader) error {
	name := filepath.Join(u.dir, fmt.Sprint("entry-", len(u.entries)))
	if e.Kind == chunkEntry {
		name = u.chunkFile(e.ID)
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, content, e.Size)
	u.entries = append(u.entries, unpackedEntry{e, name})
	return errors.Join(err, file.Close())
}

func (u unpacked) chunkFile(id string) string { return filepath.Join(u.dir, "chunk-"+id) }

func (u unpacked) check() error {
	sound := u.Format == formatVersion
	for _, r := range u.Repositories {
		sound = sound && len(r.Worktrees) > 0 && !slices.ContainsFunc(r.Shallow, func(id string) bool { return !commitID.MatchString(id) })
		for i, w := range r.Worktrees {
			sound = sound && commitID.MatchString(w.Snapshot) && (i == 0 && w.Dir == "" || i > 0 && filepath.IsLocal(w.Dir))
		}
	}
	if !sound {
		return errDamaged
	}
	return nil
}
