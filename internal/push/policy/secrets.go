package policy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// maxKnownSecrets bounds memory. Credentials past it count as new.
const maxKnownSecrets = 100_000

// Suspects are the new objects of a pack that hold a credential.
type Suspects map[odb.ID]plumbing.ObjectType

// FindSecrets reads each new blob, commit and tag of a shelf's pack, which may
// be nil. It refuses push options that hold a credential, as events show them.
func (j Judge) FindSecrets(ctx context.Context, pack *odb.Pack, options []string) (Suspects, error) {
	if !j.isShelf() || j.Project.SecretScan == gitshelf.SecretScanOff {
		return nil, nil
	}
	if err := secretscan.Check("the push options", strings.Join(options, "\n")); err != nil || pack == nil {
		return nil, err
	}
	suspects := Suspects{}
	for id := range pack.IDs() {
		kind, err := j.Store.Kind(id)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if kind == plumbing.TreeObject || j.Store.IsStored(id) {
			continue
		}
		data, err := j.scannable(id, kind)
		if err != nil {
			return nil, err
		}
		if secretscan.Holds(data) {
			suspects[id] = kind
		}
	}
	return suspects, nil
}

// scannable is empty for an object that is too large to read, which only a
// raised blob limit lets in.
func (j Judge) scannable(id odb.ID, kind plumbing.ObjectType) ([]byte, error) {
	data, err := j.Store.Raw(id, kind)
	if errors.Is(err, odb.ErrTooLarge) {
		return nil, nil
	}
	return data, err
}

// secretSearch finds out where a push's suspects are, and which are excused.
type secretSearch struct {
	Judge
	suspects Suspects
	// excused are the suspects that were seen only where they may be.
	excused map[odb.ID]bool
	// known are the credentials in the shelf's own versions of the files that
	// the push changes. Refusing them would protect nothing, and block each edit.
	known   map[[sha256.Size]byte]bool
	learned map[odb.ID]bool
}

// RefuseSecrets refuses a pack unless each of its suspects is excused. Refs
// names the objects that the push's commands point at.
func (j Judge) RefuseSecrets(ctx context.Context, suspects Suspects, ranges []Range, refs map[odb.ID]string) error {
	s := secretSearch{Judge: j, suspects: suspects, excused: map[odb.ID]bool{}, known: map[[sha256.Size]byte]bool{}, learned: map[odb.ID]bool{}}
	for _, r := range ranges {
		if err := j.eachIntroduced(ctx, r, s.learn); err != nil {
			return err
		}
		leaks, err := s.leaksIn(ctx, r)
		if err != nil {
			return err
		}
		if len(leaks.places) > 0 {
			return j.refuseLeaks(leaks, r)
		}
	}
	for id, kind := range suspects {
		if !s.excused[id] {
			return j.refuseStray(id, kind, refs[id])
		}
	}
	return nil
}

func (s secretSearch) learn(commit *odb.Node, change odb.Change) error {
	for _, parent := range commit.Parents {
		entry, err := s.Store.Find(parent.Tree, change.Path)
		if err != nil {
			return err
		}
		if !odb.IsRegular(entry) || s.learned[entry.Hash] || !s.Store.IsStored(entry.Hash) {
			continue
		}
		s.learned[entry.Hash] = true
		data, err := s.scannable(entry.Hash, plumbing.BlobObject)
		if err != nil {
			return err
		}
		for found := range secretscan.Find(data) {
			if len(s.known) < maxKnownSecrets {
				s.known[found.Digest] = true
			}
		}
	}
	return nil
}

func (s secretSearch) leaksIn(ctx context.Context, r Range) (found leaks, err error) {
	for _, commit := range r.Commits {
		if s.suspects[commit.ID] == plumbing.CommitObject {
			place, err := s.placeIn(commit.ID, plumbing.CommitObject)
			if err != nil {
				return found, err
			}
			found.addPlace(place)
			found.inTipMessage = found.inTipMessage || commit.ID == r.Tip.ID
		}
	}
	err = s.eachIntroduced(ctx, r, func(_ *odb.Node, change odb.Change) error {
		if s.suspects[change.New.Hash] != plumbing.BlobObject {
			return nil
		}
		fresh, err := s.newSecrets(change)
		if err != nil || len(fresh) == 0 {
			s.excused[change.New.Hash] = true
			return err
		}
		atTip, err := s.Store.Find(r.Tip.Tree, change.Path)
		found.addFile(change.Path, fresh, atTip.Hash == change.New.Hash)
		return err
	})
	return found, err
}

// newSecrets returns the first few credentials that a file may not bring.
func (s secretSearch) newSecrets(change odb.Change) (fresh []secretscan.Finding, err error) {
	if slices.ContainsFunc(s.Project.SecretPaths, func(allowed string) bool { return strings.HasPrefix(change.Path+"/", allowed+"/") }) {
		return nil, nil
	}
	data, err := s.Store.Blob(change.New.Hash)
	for found := range secretscan.Find(data) {
		if !s.known[found.Digest] {
			fresh = append(fresh, found)
			if len(fresh) > maxNamedSecrets {
				break
			}
		}
	}
	return fresh, err
}
