// Package remote pushes to another git server, over HTTPS or SSH, with LFS. It
// speaks the protocols itself, so that no secret leaves the process and every
// connection passes the egress guard.
//
// It is not an API, and may change in any release.
package remote

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/egress"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// Dialer is what all remotes share.
type Dialer struct {
	Guard egress.Guard
	// Stall is how long a remote may send and take nothing.
	Stall time.Duration
	// Scratch makes a folder that the caller removes.
	Scratch func() (string, error)
	Tokens  *githubapp.Tokens
	Pauses  *Pauses
}

// Target is a repository and the way into it.
type Target struct {
	URL        repourl.URL
	Secret     gitshelf.MirrorSecret
	KnownHosts string
}

// Remote is one sitting with a target. Its errors are a *Failure, unless the
// fault is the server's own. It is not for concurrent use.
type Remote struct {
	transport transport
	web       *web
	offered   advertisement
}

// transport carries receive-pack.
type transport interface {
	advertise(ctx context.Context) (advertisement, error)
	// exchange sends a request of that size, and has read take the answer.
	exchange(ctx context.Context, request io.Reader, size int64, read func(io.Reader) error) error
	lfsEndpoint(ctx context.Context) (link, error)
	close()
}

// Open connects to nothing yet.
func (d Dialer) Open(target Target) *Remote {
	heed := &heeding{Transport: d.Guard.Transport(), pauses: d.Pauses, account: target.account()}
	w := &web{client: egress.Client(heed), heeding: heed, stall: d.Stall, scrubber: &scrubber{}}
	if target.URL.Scheme == repourl.SSH {
		return &Remote{web: w, transport: &overSSH{Dialer: d, Target: target, scrubber: w.scrubber}}
	}
	return &Remote{web: w, transport: &overHTTPS{web: w, Target: target, tokens: d.Tokens}}
}

// Close ends its connections.
func (r *Remote) Close() {
	r.transport.close()
	r.web.client.CloseIdleConnections()
}

// Refs returns the remote's heads and tags, and proves that it lets us push.
func (r *Remote) Refs(ctx context.Context) (_ map[string]plumbing.Hash, err error) {
	r.offered, err = r.transport.advertise(ctx)
	return r.offered.refs, err
}

// Command moves a ref only if it still has the value Old. A zero id stands for no ref.
type Command struct {
	Ref      string
	Old, New plumbing.Hash
}

// TakesThinPacks reports whether deltas may lean on what the remote has. Like
// TakesOffsets, it answers for the last call of Refs.
func (r *Remote) TakesThinPacks() bool { return !r.offered.has("no-thin") }

// TakesOffsets reports whether a pack may use offset deltas.
func (r *Remote) TakesOffsets() bool { return r.offered.has("ofs-delta") }

// Push follows Refs. It returns why each refused ref was refused. After an
// error, any of the refs may have moved.
func (r *Remote) Push(ctx context.Context, commands []Command, pack *io.SectionReader) (refused map[string]*Failure, err error) {
	header := r.offered.request(commands)
	var answer report
	err = r.transport.exchange(ctx, io.MultiReader(header, pack), int64(header.Len())+pack.Size(), func(from io.Reader) error {
		return answer.read(from, r.offered.has(sideBand))
	})
	if err != nil {
		return nil, err
	}
	return answer.refusals(commands, r.web.scrubber), nil
}

// link is a URL with the headers that open it.
type link struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

func (l link) headers() http.Header {
	header := http.Header{}
	for name, value := range l.Header {
		header.Set(name, value)
	}
	return header
}

// watchdog ends its context when no bytes have moved for too long, so that a
// transfer may take any time, but not hang.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	stall  time.Duration
}

func newWatchdog(ctx context.Context, stall time.Duration) *watchdog {
	w := &watchdog{stall: stall}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(stall, func() { w.cancel(fail(Unreachable, "the remote stalled: it sent and took nothing for %s", stall)) })
	return w
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

// blame prefers why the context ended to the error that followed from it.
func (w *watchdog) blame(err error) error { return cmp.Or(context.Cause(w.ctx), err) }

func (w *watchdog) watch(from io.Reader) io.Reader { return watched{from, w} }

type watched struct {
	from io.Reader
	dog  *watchdog
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	if n > 0 {
		w.dog.timer.Reset(w.dog.stall)
	}
	return n, err
}
