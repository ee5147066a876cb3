// Package s3 keeps blobs in a bucket of an S3-compatible store. It takes the
// endpoint, region and credentials from the usual AWS_* variables.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/gitshelf/gitshelf/internal/store/blob"
)

// attempts rides out a few seconds of trouble. Beyond that, git-lfs retries.
const attempts = 5

// Store is a blob.Store that any number of processes may share.
type Store struct {
	client         *minio.Core
	transport      *http.Transport
	bucket, prefix string
	spoolDir       string
	partBytes      int64
	// writeFailed says that the latest write met an outage.
	writeFailed atomic.Bool
}

var (
	_ blob.Store     = (*Store)(nil)
	_ blob.Presigner = (*Store)(nil)
)

// Open connects to the bucket, and checks that it can be written and read.
func Open(ctx context.Context, config Config) (*Store, error) {
	bucket, prefix, urlErr := config.bucketAndPrefix()
	lookup, styleErr := config.lookup()
	endpoint, endpointErr := endpointURL()
	transport, transportErr := minio.DefaultTransport(true)
	if err := errors.Join(urlErr, styleErr, endpointErr, transportErr); err != nil {
		return nil, err
	}
	if config.RootCAs != nil {
		transport.TLSClientConfig.RootCAs = config.RootCAs
	}
	if config.dial != nil {
		transport.DialContext = config.dial
	}
	s := &Store{transport: transport, bucket: bucket, prefix: prefix, spoolDir: config.SpoolDir, partBytes: defaultPartBytes}
	keys, err := findCredentials(ctx, transport)
	if err == nil {
		s.client, err = minio.NewCore(endpoint.Host, &minio.Options{
			Creds: keys, Secure: endpoint.Scheme == "https", Region: region(),
			BucketLookup: lookup, Transport: impatient{transport}, MaxRetries: attempts,
		})
	}
	if err == nil && !config.NoProbe {
		err = s.probe(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// String says where the blobs are. It holds no secret.
func (s *Store) String() string {
	return fmt.Sprintf("s3://%s at %s", strings.TrimSuffix(s.bucket+"/"+s.prefix, "/"), s.client.EndpointURL())
}

// Close drops the idle connections.
func (s *Store) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}

// Stat implements blob.Store.
func (s *Store) Stat(ctx context.Context, key string) (int64, error) {
	object, err := s.locate(ctx, key)
	if err != nil {
		return 0, err
	}
	info, err := s.client.StatObject(operation(ctx), s.bucket, object, minio.StatObjectOptions{})
	if err != nil {
		return 0, fmt.Errorf("stat blob %q: %w", key, translate(err))
	}
	return info.Size, nil
}

// Delete implements blob.Store.
func (s *Store) Delete(ctx context.Context, key string) error {
	object, err := s.locate(ctx, key)
	if err != nil {
		return err
	}
	err = translate(s.client.RemoveObject(operation(ctx), s.bucket, object, minio.RemoveObjectOptions{}))
	if err != nil && !errors.Is(err, blob.ErrNotFound) {
		return fmt.Errorf("delete blob %q: %w", key, err)
	}
	return nil
}

// Presign implements blob.Presigner.
func (s *Store) Presign(ctx context.Context, key string, ttl time.Duration) (string, error) {
	object, err := s.locate(ctx, key)
	if err != nil {
		return "", err
	}
	signed, err := s.client.PresignedGetObject(operation(ctx), s.bucket, object, ttl, nil)
	if err != nil {
		return "", fmt.Errorf("presign blob %q: %w", key, translate(err))
	}
	return signed.String(), nil
}

func (s *Store) locate(ctx context.Context, key string) (object string, err error) {
	if err := blob.CheckKey(key); err != nil {
		return "", err
	}
	return s.prefix + key, ctx.Err()
}

// errorCode is empty unless the store answered.
func errorCode(err error) string {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	return answer.Code
}

// List implements blob.Store. It passes over objects that no key can spell.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[blob.Info, error] {
	return func(yield func(blob.Info, error) bool) {
		if err := s.list(ctx, prefix, yield); err != nil {
			yield(blob.Info{}, fmt.Errorf("list the blobs under %q: %w", prefix, err))
		}
	}
}

func (s *Store) list(ctx context.Context, prefix string, yield func(blob.Info, error) bool) error {
	if err := blob.CheckPrefix(prefix); err != nil {
		return err
	}
	options := minio.ListObjectsOptions{Prefix: s.prefix + prefix, Recursive: true, FetchOwner: new(false)}
	for object := range s.client.ListObjectsIter(operation(ctx), s.bucket, options) {
		if err := cmp.Or(ctx.Err(), translate(object.Err)); err != nil {
			return err
		}
		key := strings.TrimPrefix(object.Key, s.prefix)
		if blob.CheckKey(key) == nil && !yield(blob.Info{Key: key, Size: object.Size, Modified: object.LastModified}, nil) {
			return nil
		}
	}
	// minio-go ends a cancelled listing as if it were whole.
	return ctx.Err()
}
