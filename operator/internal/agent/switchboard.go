package agent

import (
	"context"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/time/rate"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/cache/mailbox"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/socketpath"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// How many of a pod's calls through its mailbox are answered at once, and in a second.
const maxCalls, callRate = 32, 50

// switchboard answers one pod: on a socket of its own for the repositories that it
// does not mount, and through its mailbox if it cannot reach the node's sockets.
type switchboard struct {
	// rung and reported are signalled when the mailbox has a new call, or a new report.
	rung, reported chan struct{}
	answering      atomic.Int32
	pace           *rate.Limiter
}

func (a *Agent) openSwitchboard(s *served) error {
	board := &switchboard{rung: make(chan struct{}, 1), reported: make(chan struct{}, 1), pace: rate.NewLimiter(callRate, maxCalls)}
	if err := a.watchMailbox(s); err != nil {
		return err
	}
	if s.spec.Reader != "" {
		reader := cache.Reader{
			Namespace: s.name.Namespace, Branch: s.spec.Branch, Reads: s.spec.Reads,
			SkipLFS: mount.NewCheckout(nil, s.orders.LFSVariables).SkipLFS, Entries: a.entries(s.ctx, s.name.Namespace, s.orders.Fence),
		}
		for _, slot := range s.spec.Slots {
			reader.Slots = append(reader.Slots, cache.ReaderSlot{URL: slot.URL, Ref: slot.Ref})
		}
		serve, err := a.cache.ListenForReads(filepath.Join(s.nodeDir, names.ReaderSocket), reader)
		if err != nil {
			return err
		}
		a.running.Go(func() { serve(s.ctx) })
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	s.calls = board
	// Each pauses after a signal, so that a pod cannot keep the agent busy.
	a.running.Go(func() {
		for signal(board.rung); await(s.ctx, board.rung); {
			a.answerCalls(s, board)
		}
	})
	a.running.Go(func() {
		for await(s.ctx, board.reported) {
			a.queue.Add(podRequest(s.name.Namespace, s.name.Name))
		}
	})
	return nil
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func await(ctx context.Context, signals chan struct{}) bool {
	select {
	case <-signals:
		return timing.Sleep(ctx, 5*time.Millisecond) == nil
	case <-ctx.Done():
		return false
	}
}

// watchMailbox uses one watcher for all pods, as a user may have few.
func (a *Agent) watchMailbox(s *served) (err error) {
	if a.mailboxes == nil {
		if a.mailboxes, err = fsnotify.NewWatcher(); err != nil {
			return err
		}
		a.running.Go(a.ring)
	}
	context.AfterFunc(s.ctx, func() { _ = a.mailboxes.Remove(s.mailboxDir) })
	return a.mailboxes.Add(s.mailboxDir)
}

// ring passes each new file on to its pod's switchboard.
func (a *Agent) ring() {
	defer func() { _ = a.mailboxes.Close() }()
	for {
		select {
		case <-a.ctx.Done():
			return
		case err := <-a.mailboxes.Errors: // Each pod's next pass reads its report.
			ctrl.Log.Error(err, "events of the mailboxes were dropped")
			for _, board := range a.switchboards("") {
				signal(board.rung)
			}
		case event := <-a.mailboxes.Events:
			file := filepath.Base(event.Name)
			if !event.Has(fsnotify.Create) || file != sandbox.ReportFile && !mailbox.IsCall(file) {
				continue
			}
			for _, board := range a.switchboards(filepath.Dir(event.Name)) {
				if file == sandbox.ReportFile {
					signal(board.reported)
				} else {
					signal(board.rung)
				}
			}
		}
	}
}

// switchboards returns that of one mailbox, or all for "".
func (a *Agent) switchboards(mailboxDir string) (boards []*switchboard) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.pods {
		if s.calls != nil && (mailboxDir == "" || s.mailboxDir == mailboxDir) {
			boards = append(boards, s.calls)
		}
	}
	return boards
}

func (a *Agent) answerCalls(s *served, board *switchboard) {
	for _, call := range mailbox.PickUp(s.mailboxDir, maxCalls-int(board.answering.Load())) {
		board.answering.Add(1)
		a.running.Go(func() {
			_ = board.pace.Wait(s.ctx) // The answer ends with the pod too.
			call.Answer(s.ctx, a.dialFor(s, call.Socket))
			board.answering.Add(-1)
			signal(board.rung)
		})
	}
}

// dialFor reaches only the pod's own reader, and the keepers of its slots. Otherwise it returns nil.
func (a *Agent) dialFor(s *served, asked string) (conn mailbox.Conn) {
	var sockets []string
	if asked == s.spec.Reader {
		sockets = []string{filepath.Join(s.nodeDir, names.ReaderSocket)}
	}
	for i, slot := range s.spec.Slots {
		if strings.HasPrefix(asked, slot.Cache+"/") {
			sockets = mount.Mount(cache.Dir(a.CacheDir, s.keys[s.orders.Repos[i]])).Sockets()
		}
	}
	if len(sockets) > 0 {
		// A failure leaves conn nil.
		_ = socketpath.Shorten(sockets[0], func(short string) error {
			unix, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: short, Net: "unix"})
			if err == nil {
				conn = unix
			}
			return err
		})
	}
	return conn
}

func (a *Agent) entries(ctx context.Context, namespace string, fence []v1alpha1.FenceEntry) (entries []cache.Entry) {
	var stores lfsstore.Fence
	for _, entry := range fence {
		credential := func(u repourl.URL) (cache.Credential, error) {
			if entry.SecretRef == nil {
				return cache.Credential{}, nil
			}
			secret, err := a.readSecret(ctx, client.ObjectKey{Namespace: namespace, Name: entry.SecretRef.Name})
			if err != nil {
				return cache.Credential{}, err
			}
			return secret.ForRead(u)
		}
		stores = append(stores, lfsstore.Entry{Match: entry.Match, Credential: credential})
		entries = append(entries, cache.Entry{Match: entry.Match, Open: func(u repourl.URL) cache.Repo {
			repo := cache.Repo{URL: u.String(), Fence: stores, Credential: func(context.Context) (cache.Credential, error) { return credential(u) }}
			if entry.SecretRef != nil {
				repo.Entry = entry.SecretRef.Name
			}
			return repo
		}})
	}
	return entries
}
