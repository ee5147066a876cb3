package service

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/people"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// pushOf is what git would send for a commit on the present tip.
func (y *yard) pushOf(path, content string) (push.Request, io.Reader) {
	snapshot, err := y.service.copies.Acquire(y.ctx, y.row(shelf))
	y.check(err)
	defer snapshot.Release()
	store, tip := snapshot.Store(), snapshot.Refs().Get(policy.MainRef)
	root, _, err := store.Links(tip)
	y.check(err)
	tree, err := store.EditTree(root, []odb.Edit{{Path: path, Mode: filemode.Regular, ID: store.Put(plumbing.BlobObject, []byte(content))}})
	y.check(err)
	who := object.Signature{Name: "Test", Email: "test@example.com", When: time.Unix(1, 0).UTC()}
	commit, err := store.PutCommit(&object.Commit{Author: who, Committer: who, Message: "Write\n", TreeHash: tree, ParentHashes: []odb.ID{tip}})
	y.check(err)
	pack, err := store.PackMade(commit)
	y.check(err)
	return push.Request{Commands: []push.Command{{Ref: policy.MainRef, New: commit}}}, bytes.NewReader(pack.Data)
}

func TestPush_anImportNeedsAnAdminUntilItIsStored(t *testing.T) {
	y := newYard(t)
	person := expect.Must(y.service.People.Add(y.ctx, asAdmin, gitshelf.AccountRequest{Name: "Test", Email: "test@example.com"}))
	grant := func(level gitshelf.Access) error {
		_, err := y.service.People.SetMember(y.ctx, asAdmin, access.Scope{Org: "acme"}, wire.MemberRequest{Person: person.ID, Access: level})
		return err
	}
	y.check(grant(gitshelf.AccessAdmin))
	secret := expect.Must(y.service.People.CreateSecret(y.ctx, asAdmin, people.Holder{Person: person.ID}, "laptop", 0))
	call := access.Call{Caller: expect.Must(y.config.Authority.Authenticate(y.ctx, secret.Token))}

	request, pack := y.pushOf("memory/a.md", "a")
	request.Options = []string{wire.ImportOption}
	meanwhile := new(hook)
	meanwhile.set(func() error { return grant(gitshelf.AccessWrite) })
	if _, err := y.service.Pushes.Push(y.ctx, call, shelf, request, pausedReader{pack, meanwhile}); !errors.Is(err, gitshelf.ErrForbidden) {
		t.Errorf("the import gave %v", err)
	}
}
