package protocol

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sync/semaphore"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// The bounds of an answer that is made in process. It waits in memory for a slow reader.
const (
	maxPulledCommits = 400
	maxPulledBytes   = 512 << 10
)

// pull is protocol v2's fetch command, as git sends it to make a whole clone or to catch one up.
type pull struct {
	wants, haves                    []odb.ID
	thin, offsets, includeTag, done bool
}

// parsePull leaves to git whatever is shallow, filtered or otherwise unusual.
func parsePull(request []byte) (p pull, ok bool) {
	ok = parseCommand(request, "fetch", func(argument string) bool {
		switch verb, id, _ := strings.Cut(argument, " "); {
		case verb == "want" && plumbing.IsHash(id):
			p.wants = append(p.wants, plumbing.NewHash(id))
		case verb == "have" && plumbing.IsHash(id):
			p.haves = append(p.haves, plumbing.NewHash(id))
		case argument == "thin-pack":
			p.thin = true
		case argument == "include-tag":
			p.includeTag = true
		case argument == "done":
			p.done = true
		case argument == "ofs-delta":
			p.offsets = true
		default:
			return argument == "no-progress"
		}
		return true
	})
	return p, ok && len(p.wants) > 0
}

// pullTurns bounds the answers that are being made, each of which may read some megabytes.
var pullTurns = semaphore.NewWeighted(8)

// answerPull returns nil if git must answer, or has.
func (s *Server) answerPull(ctx context.Context, call access.Call, project string, p pull, isCached func(*repo.Snapshot) bool) (answer []byte, err error) {
	err = s.service.Reads.Serve(ctx, call, project, func(b browse.Browser) error {
		if isCached(b.Snapshot) {
			return nil
		}
		if err := pullTurns.Acquire(ctx, 1); err != nil {
			return err
		}
		defer pullTurns.Release(1)
		answer, err = p.answer(ctx, b)
		return err
	})
	return answer, err
}

// answer returns nil for what is left to git. A plain project's history may be too long to hold in memory.
func (p pull) answer(ctx context.Context, b browse.Browser) ([]byte, error) {
	if b.Project.Kind != gitshelf.KindShelf {
		return nil, nil
	}
	wants, wantsErr := storedCommits(ctx, b.Store, p.wants)
	common, err := storedCommits(ctx, b.Store, p.haves)
	if err = errors.Join(wantsErr, err); err != nil || len(wants) < len(p.wants) || len(common) == 0 {
		return nil, unlessTooMuch(err)
	}
	missing := odb.Exclusive(wants, common)
	if len(missing) > maxPulledCommits || slices.ContainsFunc(missing, func(commit *odb.Node) bool { return len(commit.Parents) == 0 }) {
		return nil, nil
	}
	if tagged, err := p.bringsTag(b, func(id odb.ID) bool {
		return slices.ContainsFunc(missing, func(commit *odb.Node) bool { return commit.ID == id })
	}); tagged || err != nil {
		return nil, unlessTooMuch(err)
	}
	pack, err := b.Store.PackChanges(missing, p.thin, maxPulledBytes)
	if err != nil {
		return nil, unlessTooMuch(err)
	}
	var out []byte
	if !p.done {
		out = appendLine(out, "acknowledgments")
		for _, commit := range common {
			out = appendLine(out, "ACK "+commit.ID.String())
		}
		out = append(appendLine(out, "ready"), "0001"...)
	}
	return append(appendPack(appendLine(out, "packfile"), pack), flushPacket...), nil
}

// appendPack adds some of a pack's bytes, in the band that carries them.
func appendPack(to, pack []byte) []byte {
	for chunk := range slices.Chunk(pack, maxPacket-5) {
		to = append(fmt.Appendf(to, "%04x\x01", len(chunk)+5), chunk...)
	}
	return to
}

func unlessTooMuch(err error) error {
	if errors.Is(err, odb.ErrNotThin) || errors.Is(err, odb.ErrUnreadable) {
		return nil
	}
	return err
}

// storedCommits passes over the other ids.
func storedCommits(ctx context.Context, store *odb.Store, ids []odb.ID) (commits []*odb.Node, _ error) {
	for _, id := range ids {
		if !store.IsStored(id) {
			continue
		}
		kind, err := store.Kind(id)
		if err == nil && kind == plumbing.CommitObject {
			var commit *odb.Node
			commit, err = store.Node(ctx, id)
			commits = append(commits, commit)
		}
		if err != nil {
			return nil, err
		}
	}
	return commits, nil
}

// bringsTag reports whether git might add an annotated tag to the pack.
func (p pull) bringsTag(b browse.Browser, isSent func(odb.ID) bool) (bool, error) {
	for _, ref := range b.Snapshot.Refs() {
		if !p.includeTag || !strings.HasPrefix(ref.Name, "refs/tags/") {
			continue
		}
		target, kind, err := b.Store.Peel(ref.ID)
		if err != nil || target != ref.ID && (isSent(target) || kind != plumbing.CommitObject) {
			return true, err
		}
	}
	return false, nil
}
