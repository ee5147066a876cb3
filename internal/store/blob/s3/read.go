package s3

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/minio/minio-go/v7"
)

// Open implements blob.Store. Reads fail once ctx ends.
func (s *Store) Open(ctx context.Context, key string) (io.ReadSeekCloser, error) {
	object, err := s.locate(ctx, key)
	if err != nil {
		return nil, err
	}
	body, info, _, err := s.client.GetObject(operation(ctx), s.bucket, object, minio.GetObjectOptions{})
	if err != nil {
		return nil, fmt.Errorf("open blob %q: %w", key, translate(err))
	}
	r := &reader{ctx: ctx, store: s, object: object, info: info, body: body}
	if info.Size < 0 {
		return nil, errors.Join(fmt.Errorf("open blob %q: the store did not say its size", key), r.Close())
	}
	return r, nil
}

// reader asks for a range when a read follows a seek, and when the store has
// dropped the connection, as it does to a slow reader. minio.Object does not
// resume, and spends a request on every seek.
type reader struct {
	ctx    context.Context
	store  *Store
	object string
	info   minio.ObjectInfo
	offset int64

	// body was asked for at bodyStart, and is now at bodyOffset.
	body                  io.ReadCloser
	bodyStart, bodyOffset int64
}

func (r *reader) Read(p []byte) (int, error) {
	for r.offset < r.info.Size {
		if err := r.connect(); err != nil {
			return 0, fmt.Errorf("read %q from byte %d: %w", r.object, r.offset, err)
		}
		n, err := r.body.Read(p)
		r.offset += int64(n)
		r.bodyOffset = r.offset
		if err == nil || n > 0 {
			return n, nil
		}
		r.disconnect()
		if r.bodyOffset == r.bodyStart {
			// Asking again is for connections that got somewhere.
			return 0, fmt.Errorf("read %q from byte %d: %w", r.object, r.offset, translate(err))
		}
	}
	return 0, io.EOF
}

func (r *reader) connect() error {
	if err := r.ctx.Err(); err != nil || r.body != nil && r.bodyOffset == r.offset {
		return err
	}
	r.disconnect()
	var options minio.GetObjectOptions
	// The match keeps the bytes of two versions from being joined.
	if err := errors.Join(options.SetMatchETag(r.info.ETag), options.SetRange(r.offset, r.info.Size-1)); err != nil {
		return err
	}
	body, info, _, err := r.store.client.GetObject(operation(r.ctx), r.store.bucket, r.object, options)
	if err != nil {
		return translate(err)
	}
	if info.Size != r.info.Size-r.offset {
		return errors.Join(errors.New("the store did not honour the range"), body.Close())
	}
	r.body, r.bodyStart, r.bodyOffset = body, r.offset, r.offset
	return nil
}

func (r *reader) disconnect() {
	if r.body != nil {
		_ = r.body.Close() // nothing was written
		r.body = nil
	}
}

func (r *reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.info.Size
	}
	if offset < 0 {
		return 0, fmt.Errorf("seek to before the start of %q", r.object)
	}
	r.offset = offset
	return offset, nil
}

func (r *reader) Close() error {
	r.disconnect()
	return nil
}
