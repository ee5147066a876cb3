package push

import (
	"cmp"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Seed adds a new shelf's first commit to d, with the event that announces it.
func (r *Receiver) Seed(d *journal.Draft) error {
	store := r.Copies.EmptyStore()
	tree, err := starterTree(store)
	if err == nil {
		tree, _, err = r.withManifests(store, plumbing.ZeroHash, tree)
	}
	if err != nil {
		return err
	}
	// The uid keeps two shelves that are born in one second unrelated.
	commit := serverCommit(d, "Create the shelf", tree)
	commit.Message += "Gitshelf-Project: " + d.Project.UID + "\n"
	id, err := store.PutCommit(commit)
	if err != nil {
		return err
	}
	pack, err := store.PackMade(id)
	if err != nil {
		return err
	}
	d.Packs = append(d.Packs, journal.Pack{Checksum: pack.Checksum(), Size: int64(len(pack.Data)), Data: pack.Data})
	d.Brought = append(d.Brought, id)
	d.MoveRef(journal.RefChange{Name: policy.MainRef, New: id}, gitshelf.Event{Type: gitshelf.EventProjectCreated, Project: d.ProjectView()})
	return nil
}

// withManifests returns tree with fresh manifests, and the size of the largest
// that changed. Those of previous are right.
func (r *Receiver) withManifests(store *odb.Store, previous, tree odb.ID) (_ odb.ID, largest int, _ error) {
	files, err := r.manifests.Load().Update(odb.Documents{Store: store}, previous, tree)
	if err != nil {
		return odb.ID{}, 0, err
	}
	edits := make([]odb.Edit, len(files))
	for i, file := range files {
		edits[i].Path, largest = file.Path, max(largest, len(file.Content))
		if file.Content != nil {
			edits[i].Mode, edits[i].ID = filemode.Regular, store.Put(plumbing.BlobObject, file.Content)
		}
	}
	tree, err = store.EditTree(tree, edits)
	return tree, largest, err
}

func landingSubject(actor gitshelf.Actor) string {
	if actor.Demand == "" {
		return "Land a push"
	}
	return "Land a push from demand " + actor.Demand
}

// serverCommit holds only what the credential proves, and no pushed text.
func serverCommit(d *journal.Draft, subject string, tree odb.ID, parents ...odb.ID) *object.Commit {
	var message strings.Builder
	message.WriteString(subject + "\n\n")
	for _, trailer := range [][2]string{{"Demand", d.Actor.Demand}, {"Agent", d.Actor.Agent}, {"Token", d.Actor.Token}} {
		if trailer[1] != "" {
			message.WriteString("Gitshelf-" + trailer[0] + ": " + trailer[1] + "\n")
		}
	}
	return &object.Commit{
		Author: authorOf(d.Actor, d.Now), Committer: serverSignature(d.Now),
		Message: message.String(), TreeHash: tree, ParentHashes: parents,
	}
}

func serverSignature(when time.Time) object.Signature {
	return object.Signature{Name: "gitshelf", Email: "server@gitshelf.invalid", When: when}
}

func authorOf(actor gitshelf.Actor, when time.Time) object.Signature {
	person := actor.Person
	if person == (gitshelf.Person{}) {
		return serverSignature(when)
	}
	email := cmp.Or(person.Email, git.PersonEmail(person.ID))
	return object.Signature{Name: cmp.Or(person.Name, person.ID), Email: email, When: when}
}
