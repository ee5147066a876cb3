package s3

import (
	"context"
	"fmt"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/gitshelf/gitshelf/internal/store/blob"
)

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
