package archive

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/store/blob"
)

// soundStore fails the reading of a blob whose bytes have changed in the store.
// The backup's own checksum would vouch for them.
type soundStore struct{ blob.Store }

func (s soundStore) Open(ctx context.Context, key string) (io.ReadSeekCloser, error) {
	content, err := s.Store.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	uid := blob.ProjectOf(key)
	if oid, isObject := strings.CutPrefix(key, blob.LFSPrefix(uid)); isObject && (lfspointer.Pointer{OID: oid}).Valid() {
		return soundReader{content, objectSum{sha256.New(), oid}}, nil
	}
	if strings.HasPrefix(key, blob.PacksPrefix(uid)) {
		return soundReader{content, &packSum{sum: sha1.New()}}, nil
	}
	return content, nil
}

// checksum is written all of a blob.
type checksum interface {
	io.Writer
	matches() bool
}

// soundReader must be read from start to end.
type soundReader struct {
	io.ReadSeekCloser
	sum checksum
}

func (r soundReader) Read(p []byte) (int, error) {
	n, err := io.TeeReader(r.ReadSeekCloser, r.sum).Read(p)
	if err == io.EOF && !r.sum.matches() {
		return 0, refusal.Failure("the blob store holds damaged bytes").Fix("%s", lossFix)
	}
	return n, err
}

type objectSum struct {
	hash.Hash
	oid string
}

func (s objectSum) matches() bool { return hex.EncodeToString(s.Sum(nil)) == s.oid }

// packSum holds back the last bytes, which in a pack are the sum of the others.
type packSum struct {
	sum  hash.Hash
	last []byte
}

func (s *packSum) Write(p []byte) (int, error) {
	s.last = append(s.last, p...)
	body := max(len(s.last)-sha1.Size, 0)
	s.sum.Write(s.last[:body])
	s.last = append(s.last[:0], s.last[body:]...)
	return len(p), nil
}

func (s *packSum) matches() bool { return string(s.sum.Sum(nil)) == string(s.last) }
