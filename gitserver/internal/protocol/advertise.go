package protocol

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gitshelf/gitshelf/gitserver/internal/packcache"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

// fetchMemory is what git has said before. Its capabilities are the same for
// every repository.
type fetchMemory struct {
	v2      atomic.Pointer[[]byte]
	v0      atomic.Pointer[[]string]
	answers packcache.Cache
}

// AdvertiseFetch returns the upload-pack advertisement.
func (s *Server) AdvertiseFetch(ctx context.Context, call access.Call, project string, version Version) (advertisement []byte, err error) {
	err = s.service.Reads.Serve(ctx, call, project, func(b browse.Browser) (err error) {
		if known := s.v2.Load(); known != nil && version == V2 {
			advertisement = *known
			return nil
		}
		// What git says of a repository without HEAD differs between its versions.
		born := !b.Snapshot.Refs().Get(b.Snapshot.Head()).IsZero()
		if known := s.v0.Load(); known != nil && version == V0 && born {
			advertisement, err = listRefsV0(b, *known)
			return err
		}
		var answer bytes.Buffer
		if err := s.backend(ctx, b, version, nil, &answer); err != nil {
			return err
		}
		advertisement = answer.Bytes()
		s.remember(version, advertisement)
		return nil
	})
	return advertisement, err
}

const symrefCapability = "symref=HEAD:"

func isSymref(capability string) bool { return strings.HasPrefix(capability, symrefCapability) }

func (m *fetchMemory) remember(version Version, advertisement []byte) {
	if version == V2 {
		m.v2.Store(&advertisement)
		return
	}
	first, _, _ := readPacket(bytes.NewReader(advertisement))
	_, listed, _ := strings.Cut(first, "\x00")
	if capabilities := strings.Split(listed, " "); slices.ContainsFunc(capabilities, isSymref) {
		m.v0.Store(&capabilities)
	}
}

func listRefsV0(b browse.Browser, capabilities []string) ([]byte, error) {
	capabilities = slices.Clone(capabilities)
	capabilities[slices.IndexFunc(capabilities, isSymref)] = symrefCapability + b.Snapshot.Head()
	refs := b.Snapshot.Refs()
	listing := appendLine(nil, refs.Get(b.Snapshot.Head()).String()+" HEAD\x00"+strings.Join(capabilities, " "))
	for _, ref := range refs {
		if strings.HasPrefix(ref.Name, git.ServerRefs) {
			continue
		}
		listing = appendLine(listing, ref.ID.String()+" "+ref.Name)
		if strings.HasPrefix(ref.Name, "refs/heads/") {
			continue
		}
		peeled, _, err := b.Store.Peel(ref.ID)
		if err != nil {
			return nil, err
		}
		if peeled != ref.ID {
			listing = appendLine(listing, peeled.String()+" "+ref.Name+"^{}")
		}
	}
	return append(listing, flushPacket...), nil
}
