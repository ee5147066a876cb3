package protocol

import (
	"context"
	"errors"
	"io"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/packcache"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// serveClone copies a shelf's stored entries into a pack, and keeps that for the next who asks.
// It sends nothing if git must answer, or if the answer is kept already.
func (s *Server) serveClone(ctx context.Context, call access.Call, project string, p pull, request *FetchRequest, out io.Writer) (served bool, err error) {
	isCached := func(snapshot *repo.Snapshot) bool { return s.answers.Has(answerKey(snapshot, V2, request)) }
	var clone *odb.Clone
	var held *repo.Snapshot
	var owner git.Owner
	endTurn, err := s.awaitCloneTurn(ctx, call, project)
	if err != nil {
		return false, err
	}
	err = s.service.Reads.ServeObjects(ctx, call, project, isCached, func(b browse.Browser) (err error) {
		if isCached(b.Snapshot) {
			return nil
		}
		switch clone, err = p.planClone(ctx, b); {
		case errors.Is(err, odb.ErrCorrupt):
			b.Snapshot.CheckForDamage() // so that git gets a sound copy
			return nil
		case err != nil || clone == nil:
			return unlessTooMuch(err)
		}
		owner = ownerOf(call, b)
		held, err = b.Snapshot.Hold()
		return err
	})
	endTurn()
	if held == nil {
		return false, err
	}
	defer held.Release()
	wanted := packcache.Request{Key: answerKey(held, V2, request), Dir: held.GitDir(), Estimate: clone.Size, Owner: owner}
	err = s.answers.Serve(ctx, wanted, out, func() (packcache.Producer, error) {
		heldLonger, err := held.Hold()
		return func(_ context.Context, out io.Writer) error {
			defer heldLonger.Release()
			return sendClone(clone, out)
		}, err
	})
	if errors.Is(err, packcache.ErrBypass) {
		err = sendClone(clone, out)
	}
	return true, err
}

// awaitCloneTurn has one clone of a project planned at a time, so that the next finds its answer
// kept. Only one of a caller's waits among the others'.
func (s *Server) awaitCloneTurn(ctx context.Context, call access.Call, project string) (end func(), _ error) {
	endOwn, err := s.cloneTurns.Lock(ctx, project+" "+call.Owner())
	if err != nil {
		return nil, err
	}
	endShared, err := s.cloneTurns.Lock(ctx, project)
	if err != nil {
		endOwn()
		return nil, err
	}
	return func() { endShared(); endOwn() }, nil
}

// planClone returns nil for what is left to git. Only a shelf has a branch that is never rewritten.
func (p pull) planClone(ctx context.Context, b browse.Browser) (*odb.Clone, error) {
	if b.Project.Kind != gitshelf.KindShelf || !p.done || !p.offsets {
		return nil, nil
	}
	wants, err := storedCommits(ctx, b.Store, p.wants)
	if err != nil || len(wants) < len(p.wants) {
		return nil, err
	}
	if tagged, err := p.bringsTag(b, func(odb.ID) bool { return true }); tagged || err != nil {
		return nil, err
	}
	main, err := b.Store.Node(ctx, b.Snapshot.Refs().Get(b.Snapshot.Head()))
	if err != nil {
		return nil, err
	}
	return b.Store.Clone(ctx, main, wants)
}

func sendClone(clone *odb.Clone, out io.Writer) error {
	band := &packBand{to: out, packets: appendLine(nil, "packfile")}
	if err := clone.Send(band); err != nil {
		return err
	}
	_, err := io.WriteString(out, flushPacket)
	return err
}

// packBand passes each write on as one, in packets.
type packBand struct {
	to      io.Writer
	packets []byte
}

func (b *packBand) Write(pack []byte) (int, error) {
	b.packets = appendPack(b.packets, pack)
	_, err := b.to.Write(b.packets)
	b.packets = b.packets[:0]
	return len(pack), err
}
