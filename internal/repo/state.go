package repo

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/witness"
)

// builds numbers each time that a copy is opened or rebuilt.
var builds atomic.Uint64

// state is a copy at one position. Once published it never changes.
type state struct {
	generation string
	// States of one build have grown from each other, by replaying the journal.
	build uint64
	epoch int64
	// at is the position of the last write in it.
	at journal.Position
	// name is the project's, for whoever finds the copy set aside.
	name string
	// head is the default branch's ref, as of the project row at headSeq.
	head    string
	headSeq int64
	refs    Refs
	packs   []*odb.Pack
	facts   *odb.Facts
}

// clone returns a copy that holds the packs too, and must be released.
func (s *state) clone() *state {
	for _, pack := range s.packs {
		pack.Retain()
	}
	next := *s
	next.packs = slices.Clone(s.packs)
	return &next
}

func (s *state) release() {
	for _, pack := range s.packs {
		pack.Release()
	}
}

func (s *state) hasPack(checksum odb.ID) bool {
	return slices.ContainsFunc(s.packs, func(p *odb.Pack) bool { return p.Checksum == checksum })
}

func headOf(project journal.Project) string {
	return plumbing.NewBranchReferenceName(project.DefaultBranch).String()
}

// reaches compares numbers only. The journal may still have lost the state's position.
func (s *state) reaches(project journal.Project) bool {
	return s.epoch == project.Epoch && s.at.Seq >= project.RepoSeq &&
		(s.head == headOf(project) || s.headSeq >= project.Seq)
}

func (s *state) applyHead(project journal.Project) {
	if project.Seq > s.headSeq {
		s.name, s.head, s.headSeq = project.Name, headOf(project), project.Seq
	}
}

const (
	markerFile = "gitshelf.json"
	// A copy in another format is rebuilt, so a change needs no migration.
	markerFormat = 1
)

// marker is written last, and says what the other files must hold.
type marker struct {
	Format     int    `json:"format"`
	Generation string `json:"generation"`
	Epoch      int64  `json:"epoch"`
	Seq        int64  `json:"seq"`
	// Position repeats Seq with the event's uid. Older releases wrote neither it nor such uids.
	Position string   `json:"position,omitempty"`
	Name     string   `json:"name,omitempty"`
	Packs    []string `json:"packs"`
	RefsCRC  uint32   `json:"refsCrc"`

	// at is Seq and Position as readMarker has checked them.
	at journal.Position
}

func packDir(gitDir string) string { return filepath.Join(gitDir, "objects", "pack") }

const gitConfig = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"

func createRepository(gitDir string) error {
	return errors.Join(
		os.MkdirAll(packDir(gitDir), 0o700),
		os.MkdirAll(filepath.Join(gitDir, "refs"), 0o700),
		// git needs some HEAD to see a repository. The first save sets the real one.
		os.WriteFile(filepath.Join(gitDir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600),
		os.WriteFile(filepath.Join(gitDir, "config"), []byte(gitConfig), 0o600))
}

// save writes the refs and then the marker. The packs are in place already.
// savedHead is what the HEAD file names now, or "" if that is unknown.
func (s *state) save(gitDir, savedHead string) error {
	refs := s.refs.encode()
	if err := replaceFile(filepath.Join(gitDir, "packed-refs"), refs); err != nil {
		return err
	}
	if s.head != savedHead {
		if err := replaceFile(filepath.Join(gitDir, "HEAD"), []byte("ref: "+s.head+"\n")); err != nil {
			return err
		}
	}
	m := marker{
		Format: markerFormat, Generation: s.generation, Epoch: s.epoch, Seq: s.at.Seq, Position: witness.Format(s.at),
		Name: s.name, RefsCRC: crc32.ChecksumIEEE(refs),
	}
	for _, pack := range s.packs {
		m.Packs = append(m.Packs, pack.Checksum.String())
	}
	return m.write(gitDir)
}

func (m marker) write(gitDir string) error {
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(gitDir, markerFile), encoded)
}

func replaceFile(path string, data []byte) error {
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	// ext4 starts writing a file out when it is renamed over another, which a
	// copy has no use for. It does not for an exchange.
	if exchange(path+".new", path) == nil {
		return os.Remove(path + ".new")
	}
	return os.Rename(path+".new", path)
}

var errBadMarker = errors.New("the marker is damaged")

func readMarker(gitDir string) (m marker, _ error) {
	encoded, err := os.ReadFile(filepath.Join(gitDir, markerFile))
	if err != nil {
		return m, err
	}
	// Strictly, since a bad byte in a field's name would pass for a missing field.
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&m); err != nil {
		return m, fmt.Errorf("%w: %w", errBadMarker, err)
	}
	m.at = journal.Position{Seq: m.Seq}
	if m.Position != "" {
		var ok bool
		if m.at, ok = witness.Parse(m.Position); !ok {
			return m, errBadMarker
		}
	}
	return m, nil
}

// readTrustedMarker takes a copy of another format or generation for none.
func readTrustedMarker(gitDir, generation string) (marker, error) {
	m, err := readMarker(gitDir)
	if err == nil && (m.Format != markerFormat || m.Generation != generation) {
		err = fs.ErrNotExist
	}
	return m, err
}

// loadState opens a copy on disk, and fails unless it matches its marker.
func loadState(gitDir, generation string, epoch int64) (*state, error) {
	m, err := readTrustedMarker(gitDir, generation)
	if err != nil {
		return nil, err
	}
	if m.Epoch != epoch {
		return nil, fmt.Errorf("the copy has epoch %d", m.Epoch)
	}
	packedRefs, err := os.ReadFile(filepath.Join(gitDir, "packed-refs"))
	if err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(packedRefs) != m.RefsCRC {
		return nil, errBadPackedRefs
	}
	s := &state{generation: generation, build: builds.Add(1), epoch: epoch, at: m.at, facts: odb.NewFacts()}
	if s.refs, err = decodeRefs(packedRefs); err != nil {
		return nil, err
	}
	if err := errors.Join(createRepository(gitDir), s.openPacks(gitDir, m.Packs)); err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

// openPacks also removes what an interrupted replay or repack left, so that git
// sees the same objects as the server does.
func (s *state) openPacks(gitDir string, checksums []string) error {
	for _, checksum := range checksums {
		pack, err := odb.OpenPack(packDir(gitDir), plumbing.NewHash(checksum))
		if err != nil {
			return err
		}
		s.packs = append(s.packs, pack)
		// A bad index would hide objects from reads that then fail for no sign of damage.
		if err := pack.VerifyIndex(); err != nil {
			return err
		}
	}
	files, err := os.ReadDir(packDir(gitDir))
	if err != nil {
		return err
	}
	for _, file := range files {
		checksum, _, _ := strings.Cut(strings.TrimPrefix(file.Name(), "pack-"), ".")
		if !slices.Contains(checksums, checksum) {
			if err := os.Remove(filepath.Join(packDir(gitDir), file.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *state) size() (bytes int64) {
	for _, pack := range s.packs {
		bytes += pack.Size
	}
	return bytes
}

func (s *state) checkPacks() error {
	for _, pack := range s.packs {
		if err := pack.Verify(); err != nil {
			return err
		}
	}
	return nil
}

// checkFiles compares all but the packs with the state. The caller holds the copy's lock.
func (s *state) checkFiles(gitDir string) error {
	wanted := map[string]string{"packed-refs": string(s.refs.encode()), "config": gitConfig}
	if s.head != "" {
		wanted["HEAD"] = "ref: " + s.head + "\n"
	}
	for name, content := range wanted {
		if found, err := os.ReadFile(filepath.Join(gitDir, name)); err != nil || string(found) != content {
			return fmt.Errorf("its file %s is missing or altered", name)
		}
	}
	if _, err := os.Stat(filepath.Join(gitDir, "refs")); err != nil {
		return err
	}
	_, err := readMarker(gitDir)
	return err
}
