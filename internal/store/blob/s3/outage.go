package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/store/blob"
)

// patience is how long the store may take or send nothing in mid-request.
const patience = 15 * time.Second

var errStalled = fmt.Errorf("no answer for %v", patience)

// translate gives an error of the client the port's meaning.
func translate(err error) error {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	_, network := errors.AsType[net.Error](err)
	switch {
	case answer.Code == minio.NoSuchKey:
		return blob.ErrNotFound
	case errors.Is(err, context.Canceled):
		return err
	case network, errors.Is(err, errStalled), errors.Is(err, io.ErrUnexpectedEOF),
		answer.StatusCode >= http.StatusInternalServerError, answer.StatusCode == http.StatusTooManyRequests:
		return outage.Store.Because(err)
	}
	return err
}

// Ping fails while the store does not answer. After a write met an outage it
// fails until the store takes one, since a full store still answers reads.
func (s *Store) Ping(ctx context.Context) error {
	if s.writeFailed.Load() {
		return s.tryWriting(ctx)
	}
	// Unlike that of a Stat, this answer tells a missing bucket from a missing key.
	if err := s.touch(ctx, "probe/none"); !errors.Is(err, blob.ErrNotFound) {
		return err
	}
	return nil
}

type stalledKey struct{}

// operation starts one call of the port. Once a request of it has stalled, the
// client's further attempts fail at once.
func operation(ctx context.Context) context.Context {
	return context.WithValue(ctx, stalledKey{}, new(atomic.Bool))
}

// impatient ends the requests that make no progress, however long they last.
type impatient struct{ next http.RoundTripper }

func (t impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	stalled, _ := request.Context().Value(stalledKey{}).(*atomic.Bool)
	stalled = cmp.Or(stalled, new(atomic.Bool))
	if stalled.Load() {
		return nil, errStalled
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(patience, func() {
		stalled.Store(true)
		cancel(errStalled)
	})
	defer timer.Stop()
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = sentBody{request.Body, timer}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = receivedBody{response.Body, timer, cancel}
	return response, nil
}

// sentBody counts each read as progress: the store has taken the one before.
type sentBody struct {
	io.ReadCloser
	timer *time.Timer
}

func (b sentBody) Read(p []byte) (int, error) {
	if b.timer.Stop() {
		b.timer.Reset(patience)
	}
	return b.ReadCloser.Read(p)
}

// receivedBody times only its reads, so its reader may be slow.
type receivedBody struct {
	io.ReadCloser
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (b receivedBody) Read(p []byte) (int, error) {
	b.timer.Reset(patience)
	defer b.timer.Stop()
	return b.ReadCloser.Read(p)
}

func (b receivedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
