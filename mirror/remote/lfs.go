package remote

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

const (
	lfsType = "application/vnd.git-lfs+json"
	// A batch is small enough to be sent before its links expire.
	batchObjects, batchBytes = 100, 256 << 20
	parallelUploads          = 4
)

var errNoLFS = fail(LFS, "the remote does not take Git LFS files")

// Content opens an object that the remote asks for.
type Content func(context.Context, lfspointer.Pointer) (io.ReadCloser, error)

type lfsObject struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

type batchRequest struct {
	Operation string      `json:"operation"`
	Transfers []string    `json:"transfers"`
	Objects   []lfsObject `json:"objects"`
}

// batchItem has no actions when the remote holds the object.
type batchItem struct {
	lfsObject
	Authenticated bool
	Actions       struct{ Upload, Verify *link }
	Error         *struct{ Message string }
}

// Upload makes sure that the remote has the objects. Errors of open come back as they are.
func (r *Remote) Upload(ctx context.Context, pointers []lfspointer.Pointer, open Content) error {
	for len(pointers) > 0 {
		count, bytes := 0, int64(0)
		for ; count < min(len(pointers), batchObjects) && bytes < batchBytes; count++ {
			bytes += pointers[count].Size
		}
		endpoint, err := r.transport.lfsEndpoint(ctx)
		if err == nil {
			err = uploader{r.web, endpoint, open}.batch(ctx, pointers[:count])
		}
		if err != nil {
			return err
		}
		pointers = pointers[count:]
	}
	return nil
}

type uploader struct {
	web      *web
	endpoint link
	open     Content
}

func (u uploader) batch(ctx context.Context, pointers []lfspointer.Pointer) error {
	items, err := u.negotiate(ctx, pointers)
	if err != nil {
		return err
	}
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(parallelUploads)
	// By our own list, so that the remote cannot ask for any other object.
	for _, pointer := range pointers {
		at := slices.IndexFunc(items, func(item batchItem) bool { return item.OID == pointer.OID })
		uploads.Go(func() error {
			if at < 0 {
				return fail(LFS, "the remote gave no answer for the LFS object %s", pointer.OID)
			}
			return u.upload(ctx, pointer, items[at])
		})
	}
	return uploads.Wait()
}

func (u uploader) negotiate(ctx context.Context, pointers []lfspointer.Pointer) ([]batchItem, error) {
	ask := batchRequest{Operation: "upload", Transfers: []string{"basic"}}
	for _, pointer := range pointers {
		ask.Objects = append(ask.Objects, lfsObject(pointer))
	}
	var answer struct{ Objects []batchItem }
	href := strings.TrimRight(u.endpoint.Href, "/") + "/objects/batch"
	err := u.web.do(ctx, post(href, u.endpoint.headers(), lfsType, ask), decodeInto(&answer, errNoLFS))
	return answer.Objects, explained(err, func(answer *statusError) *Failure {
		if slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, answer.status) {
			return fail(LFS, "%s (HTTP %d)%s", errNoLFS, answer.status, answer.said)
		}
		return refusedLFS(answer)
	})
}

func refusedLFS(answer *statusError) *Failure {
	return fail(LFS, "the remote refused a Git LFS upload (HTTP %d)%s", answer.status, answer.said)
}

func (u uploader) upload(ctx context.Context, pointer lfspointer.Pointer, item batchItem) error {
	if item.Error != nil {
		return fail(LFS, "the remote refused the LFS object %s%s", pointer.OID, u.web.scrubber.quote(item.Error.Message))
	}
	to, verify := item.Actions.Upload, item.Actions.Verify
	if to == nil {
		return nil
	}
	content, err := u.open(ctx, pointer)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	put := request{method: http.MethodPut, url: to.Href, header: u.headers(*to, item), body: content, size: pointer.Size}
	if put.header.Get("Content-Type") == "" {
		put.header.Set("Content-Type", "application/octet-stream")
	}
	if err = u.web.do(ctx, put, discard); err == nil && verify != nil {
		err = u.web.do(ctx, post(verify.Href, u.headers(*verify, item), lfsType, lfsObject(pointer)), discard)
	}
	return explained(err, refusedLFS)
}

// headers lends a link the endpoint's credential only on the endpoint's own host.
func (u uploader) headers(to link, item batchItem) http.Header {
	header := to.headers()
	own := u.endpoint.headers().Get("Authorization")
	if own != "" && !item.Authenticated && header.Get("Authorization") == "" && hostOf(to.Href) == hostOf(u.endpoint.Href) {
		header.Set("Authorization", own)
	}
	return header
}

func hostOf(href string) string {
	parsed, err := url.Parse(href)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(parsed.Host), ":443")
}
