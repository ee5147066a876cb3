package policy

import (
	"bytes"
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
