package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/store/blob"
)

const (
	defaultPartBytes = 16 << 20
	// maxParts is S3's limit.
	maxParts      = 10_000
	partsInFlight = 2
	// memoryPartBytes is the largest part that skips the disk.
	memoryPartBytes = 128 << 10
	// settleTimeout bounds the requests that outlive a cancelled upload.
	settleTimeout = 20 * time.Second
)

// A part's MD5 is signed and guards its bytes, so they need no second hash.
var putOptions = minio.PutObjectOptions{ContentType: "application/octet-stream", DisableContentSha256: true}

// Put implements blob.Store. Each part is spooled whole before it is sent, so
// memory stays flat, a failed request can be repeated, and a slow sender does
// not time the store out. The last part is sent only after content has ended
// well.
func (s *Store) Put(ctx context.Context, key string, content io.Reader, size int64) error {
	object, err := s.locate(ctx, key)
	if err != nil {
		return err
	}
	ctx, content = operation(ctx), blob.Exactly(ctx, content, size)
	if size <= s.partBytes {
		err = s.putWhole(ctx, object, content, size)
	} else {
		err = s.putInParts(ctx, object, content, size)
	}
	if err == nil || errors.Is(err, outage.Store) {
		s.writeFailed.Store(err != nil)
	}
	if err != nil {
		return fmt.Errorf("store blob %q: %w", key, err)
	}
	return nil
}

func (s *Store) putWhole(ctx context.Context, object string, content io.Reader, size int64) error {
	whole, err := s.spool(content, size)
	if err != nil {
		return err
	}
	defer whole.discard()
	_, err = s.client.PutObject(ctx, s.bucket, object, whole.content, size, whole.md5, "", putOptions)
	return translate(err)
}

func (s *Store) putInParts(ctx context.Context, object string, content io.Reader, size int64) error {
	// Cancelling this request could leave an upload whose id nobody has.
	beginning, cancel := detached(ctx)
	defer cancel()
	id, err := s.client.NewMultipartUpload(beginning, s.bucket, object, putOptions)
	if err != nil {
		return translate(err)
	}
	parts, err := s.sendParts(ctx, object, id, content, size)
	if err == nil {
		_, err = s.client.CompleteMultipartUpload(ctx, s.bucket, object, id, parts, minio.PutObjectOptions{})
		err = translate(err)
	}
	if err != nil {
		aborting, cancel := detached(ctx)
		defer cancel()
		return errors.Join(err, s.client.AbortMultipartUpload(aborting, s.bucket, object, id))
	}
	return nil
}

func detached(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
}

// sendParts spools each part while those before it are on their way.
func (s *Store) sendParts(ctx context.Context, object, id string, content io.Reader, size int64) ([]minio.CompletePart, error) {
	partBytes := max(s.partBytes, size/maxParts+1)
	sent := make([]minio.CompletePart, (size-1)/partBytes+1)
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(partsInFlight)
	for i := range sent {
		length := min(partBytes, size-int64(i)*partBytes)
		next, err := s.spool(io.LimitReader(content, length), length)
		if err != nil {
			return nil, errors.Join(err, group.Wait())
		}
		group.Go(func() error {
			defer next.discard()
			stored, err := s.client.PutObjectPart(sending, s.bucket, object, id, i+1, next.content, length,
				minio.PutObjectPartOptions{Md5Base64: next.md5, DisableContentSha256: true})
			sent[i] = minio.CompletePart{PartNumber: i + 1, ETag: stored.ETag}
			return translate(err)
		})
		if sending.Err() != nil {
			return nil, errors.Join(group.Wait(), ctx.Err())
		}
	}
	return sent, group.Wait()
}

// part is content that can be sent more than once.
type part struct {
	content io.ReadSeeker
	md5     string
	discard func()
}

// spool reads content, which is size bytes long, to its end.
func (s *Store) spool(content io.Reader, size int64) (part, error) {
	sum := md5.New()
	content = io.TeeReader(content, sum)
	digest := func() string { return base64.StdEncoding.EncodeToString(sum.Sum(nil)) }
	if size <= memoryPartBytes {
		data, err := io.ReadAll(content)
		return part{content: bytes.NewReader(data), md5: digest(), discard: func() {}}, err
	}
	file, err := os.CreateTemp(s.spoolDir, ".part-")
	if err != nil {
		return part{}, err
	}
	// With no name, the file goes however the process ends.
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.Copy(file, content)
	}
	if err != nil {
		return part{}, errors.Join(err, file.Close())
	}
	return part{content: io.NewSectionReader(file, 0, size), md5: digest(), discard: func() { _ = file.Close() }}, nil
}

var _ blob.Multipart = (*Store)(nil)

// Unfinished implements blob.Multipart. Credentials that may not list uploads
// see none, and leave them to the bucket's lifecycle rule.
func (s *Store) Unfinished(ctx context.Context) (uploads []blob.Upload, _ error) {
	page := minio.ListMultipartUploadsResult{IsTruncated: true}
	for page.IsTruncated {
		var err error
		// MinIO takes a prefix for a whole key, so the filter is here.
		page, err = s.client.ListMultipartUploads(ctx, s.bucket, "", page.NextKeyMarker, page.NextUploadIDMarker, "", 0)
		if code := errorCode(err); code == minio.AccessDenied || code == minio.NotImplemented {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("list unfinished uploads: %w", err)
		}
		for _, upload := range page.Uploads {
			if key, ours := strings.CutPrefix(upload.Key, s.prefix); ours && blob.CheckKey(key) == nil {
				uploads = append(uploads, blob.Upload{Key: key, ID: upload.UploadID, Began: upload.Initiated})
			}
		}
	}
	return uploads, nil
}

// Abort implements blob.Multipart.
func (s *Store) Abort(ctx context.Context, upload blob.Upload) error {
	object, err := s.locate(ctx, upload.Key)
	if err == nil {
		err = s.client.AbortMultipartUpload(ctx, s.bucket, object, upload.ID)
	}
	if err != nil && errorCode(err) != minio.NoSuchUpload {
		return fmt.Errorf("abort the upload of %q: %w", upload.Key, err)
	}
	return nil
}
