package s3

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/gitshelf/gitshelf/internal/store/blob"
)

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
