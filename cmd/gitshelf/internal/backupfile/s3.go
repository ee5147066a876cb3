package backupfile

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/blob/s3"
	"github.com/gitshelf/gitshelf/internal/upkeep/backup"
)

const s3Fix = "check the bucket and the key, AWS_ENDPOINT_URL, and that AWS_ACCESS_KEY_ID may %s there"

// store opens the object's folder. It is not probed, so that keys which may
// only read, or only write, are enough.
func (p Place) store(ctx context.Context) (_ *s3.Store, key string, _ error) {
	address, query, hasQuery := strings.Cut(p.Name, "?")
	folder, key := path.Split(address)
	if folder == "s3://" || blob.CheckKey(strings.TrimPrefix(address, "s3://")) != nil {
		// It is not quoted, since it may hold a password.
		return nil, "", refusal.Failure("the backup's place is not of the form s3://BUCKET/KEY").
			Fix("give one such as s3://my-backups/gitshelf/monday.tar, of letters, digits, '.', '_', '-' and slashes")
	}
	if hasQuery {
		folder += "?" + query
	}
	store, err := s3.Open(ctx, s3.Config{URL: folder, RootCAs: p.RootCAs, SpoolDir: os.TempDir(), NoProbe: true})
	return store, key, err
}

func (p Place) openObject(ctx context.Context) (io.ReadCloser, error) {
	store, key, err := p.store(ctx)
	if err != nil {
		return nil, err
	}
	content, err := store.Open(ctx, key)
	if err != nil {
		return nil, errors.Join(refusal.Failure("read %s: %w", p.Name, err).Fix(s3Fix, "read"), store.Close())
	}
	return object{content, store}, nil
}

type object struct {
	io.ReadCloser
	store io.Closer
}

func (o object) Close() error { return errors.Join(o.ReadCloser.Close(), o.store.Close()) }

func (p Place) saveObject(ctx context.Context, start Source, progress io.Writer) (backup.Header, error) {
	store, key, err := p.store(ctx)
	if err != nil {
		return backup.Header{}, err
	}
	defer func() { _ = store.Close() }()
	from, header, err := begin(start, progress)
	if err != nil {
		return header, err
	}
	// Put finishes only once its content has ended well, which is after the check.
	content, checked := io.Pipe()
	verdict := make(chan error, 1)
	go func() {
		err := check(io.TeeReader(from, checked))
		verdict <- err
		checked.CloseWithError(err)
	}()
	err = store.Put(ctx, key, content, header.Bytes)
	_, _ = content.Close(), from.Close()
	if cause := <-verdict; cause != nil && errors.Is(err, cause) {
		return header, cause
	}
	if err != nil {
		return header, refusal.Failure("write %s: %w", p.Name, err).Fix(s3Fix, "write")
	}
	return header, nil
}
