package policy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/wire"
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

const maxNamedSecrets = 10

// leaks are the credentials that one ref's new commits hold.
type leaks struct {
	// places has one more than a refusal names, if there are more.
	places []string
	// atTip are those of paths that still hold one in the last commit.
	paths, atTip offenders
	inTipMessage bool
}

func (l *leaks) addPlace(place string) {
	if len(l.places) <= maxNamedSecrets && !slices.Contains(l.places, place) {
		l.places = append(l.places, place)
	}
}

func (l *leaks) addFile(path string, secrets []secretscan.Finding, atTip bool) {
	for _, found := range secrets {
		l.addPlace(fmt.Sprintf("%.300q line %d has %s", path, found.Line, found.Kind))
	}
	l.paths.add(path)
	if atTip {
		l.atTip.add(path)
	}
}

func refusedFor(places ...string) refusal.Draft {
	list := strings.Join(places[:min(len(places), maxNamedSecrets)], "; ")
	if len(places) > maxNamedSecrets {
		list += "; and more"
	}
	return refusal.New(gitshelf.ErrRefused, "a shelf takes no credentials, since every sandbox reads it: %s", list)
}

// placeIn says where a suspect that has no path holds its first credential.
func (j Judge) placeIn(id odb.ID, kind plumbing.ObjectType) (string, error) {
	data, err := j.Store.Raw(id, kind)
	name := fmt.Sprint(kind, " ", short(id))
	if _, message, _ := bytes.Cut(data, []byte("\n\n")); kind != plumbing.BlobObject && secretscan.Holds(message) {
		data, name = message, "the message of "+name
	}
	for found := range secretscan.Find(data) {
		name = fmt.Sprintf("line %d of %s has %s", found.Line, name, found.Kind)
		break
	}
	return name, err
}

func (j Judge) refuseLeaks(found leaks, r Range) error {
	refused := refusedFor(found.places...).Paths(found.paths...)
	ifHarmless := j.offerToAllow(found.paths)
	switch {
	case strings.HasPrefix(r.Ref, "refs/notes/"):
		j.Pushed = plumbing.ZeroHash
		return j.fix(refused, "set your unpushed notes aside, then add them again without it", r.setNotesAside()...)
	case j.Importing:
		return refused.Fix("%srewrite the source's history without it, or import it with --kind plain", ifHarmless)
	case j.NoCheckout:
		return refused.Fix("%stake the credential out, and say where it is kept instead", ifHarmless)
	}
	advice, message := "deleting it leaves it in history, so redo your unpushed commits as one", "-C "+r.Tip.ID.String()
	var steps []string
	if len(found.atTip) > 0 {
		advice += ", without those files (they stay on disk: take the credential out before you commit them again)"
		steps = append(steps, leaveOut(found.atTip))
	}
	if found.inTipMessage {
		message = "-m 'Save the unpushed work'"
	}
	j.Pushed = r.Tip.ID
	return j.fix(refused, ifHarmless+advice, r.redoAs(message, steps...)...)
}

func (j Judge) offerToAllow(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	command := "gitshelf project update " + j.Project.Name
	for _, path := range paths[:min(len(paths), maxNamedSecrets)] {
		command += " --allow-secrets " + shell.Quote(path)
	}
	return "if it is only an example, an admin can allow it (" + command + "); otherwise "
}

// setNotesAside stands in for redo, as nobody checks notes out.
func (r Range) setNotesAside() []string {
	unwind := "git update-ref -d " + shell.Quote(r.Ref)
	if base := r.base(); base != nil {
		unwind = fmt.Sprint("git update-ref ", shell.Quote(r.Ref), " ", base.ID)
	}
	return []string{fmt.Sprint("git update-ref refs/set-aside/", short(r.Tip.ID), " ", r.Tip.ID), unwind}
}

// refuseStray refuses a suspect that no pushed commit holds. Ref is the one
// that would point at it, if any.
func (j Judge) refuseStray(id odb.ID, kind plumbing.ObjectType, ref string) error {
	if ref == wire.NoteRef && kind == plumbing.BlobObject {
		text, err := j.Store.Blob(id)
		if err != nil {
			return err
		}
		if err := secretscan.Check("the note", string(text)); err != nil {
			return err
		}
	}
	place, err := j.placeIn(id, kind)
	if err != nil {
		return err
	}
	tag, isTag := strings.CutPrefix(ref, "refs/tags/")
	if !isTag || kind != plumbing.TagObject {
		return refusedFor(place).Fix("push again without that %s or the tag that names it", kind)
	}
	j.Pushed = plumbing.ZeroHash
	return j.fix(refusedFor(place), "make the tag again with another message",
		fmt.Sprintf("git tag --force --message %s -- %[1]s %s", shell.Quote(tag), shell.Quote(id.String()+"^{}")),
		"git push origin "+shell.Quote(ref))
}
