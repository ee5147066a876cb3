package s3

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/blob"
)

const probeTimeout = 30 * time.Second

// probe fails the start on what would otherwise fail the first large push.
func (s *Store) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := s.tryWriting(ctx); err != nil {
		return refusal.Failure("try the blob store %s: %w", s, err).Fix("%s", s.fixFor(err))
	}
	return nil
}

func (s *Store) tryWriting(ctx context.Context) error {
	key := "probe/" + rand.Text()
	err := s.Put(ctx, key, strings.NewReader(key), int64(len(key)))
	if err == nil {
		err = errors.Join(s.touch(ctx, key), s.Delete(ctx, key))
	}
	if err == nil {
		// Without s3:ListBucket, AWS answers 403 for a key that is missing.
		if err = s.touch(ctx, key); errors.Is(err, blob.ErrNotFound) {
			return nil
		}
	}
	return err
}

func (s *Store) touch(ctx context.Context, key string) error {
	content, err := s.Open(ctx, key)
	if err != nil {
		return err
	}
	return content.Close()
}

func (s *Store) fixFor(err error) string {
	switch errorCode(err) {
	case "NoSuchBucket":
		return fmt.Sprintf("create the bucket (aws s3 mb s3://%s), or name another in --blobs", s.bucket)
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId", "ExpiredToken":
		return "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
	case "AccessDenied":
		return fmt.Sprintf("allow these credentials s3:ListBucket on %s, and s3:GetObject, s3:PutObject, s3:DeleteObject "+
			"and s3:AbortMultipartUpload on %[1]s/%s*", s.bucket, s.prefix)
	case "AuthorizationHeaderMalformed", "InvalidRegion", "PermanentRedirect":
		return "set AWS_REGION to the bucket's region"
	case "RequestTimeTooSkewed":
		return "correct this machine's clock"
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "use a host name that the store's certificate lists, and point GITSHELF_CA_FILE at its authority"
	}
	return "check that AWS_ENDPOINT_URL is the store's S3 address and that this machine can reach it; " +
		"if the store needs one addressing style, end --blobs in ?style=path or ?style=virtual-host"
}
