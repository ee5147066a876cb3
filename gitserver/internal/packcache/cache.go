// Package packcache shares the answers to identical fetches. One producer fills
// a file, which every reader follows at its own pace.
//
// The files have no name, so neither a crash nor a purge can leave one behind.
package packcache

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/spool"
)

const (
	// maxAnswer is the largest answer that is kept.
	maxAnswer = 128 << 20
	maxBytes  = 4 * maxAnswer
	// maxEntries is for a process that may open many files.
	maxEntries = 128
	// spareBytes of the disk are left for pushes, and for an answer that outgrows its estimate.
	spareBytes = spool.SpareBytes
	// lifetime covers a burst of sandboxes. It also bounds how long the disk
	// holds what was purged.
	lifetime = time.Minute
)

// ErrBypass means that nothing was sent, and that the cache has no room.
var ErrBypass = errors.New("the answer cannot be cached")

// Key stands for all that an answer depends on.
type Key [sha256.Size]byte

// Producer writes an answer. It goes on while any reader remains.
type Producer func(ctx context.Context, out io.Writer) error

// Cache is safe for concurrent use, and its zero value is empty.
type Cache struct {
	mu sync.Mutex
	// open has every entry whose file is open, the least recently used first.
	open []*entry
}

// Request says which answer is wanted, and where there is to be room for it.
type Request struct {
	Key Key
	Dir string
	// Estimate is the most bytes that the answer is likely to have.
	Estimate int64
	// Owner waits for the answer. The producer's git runs at the first turn of any who does.
	Owner git.Owner
}

// Serve sends the answer. If there is none, it makes a file and calls start,
// whose producer it then runs exactly once.
func (c *Cache) Serve(ctx context.Context, request Request, out io.Writer, start func() (Producer, error)) error {
	e, err := c.join(request, start)
	if err != nil {
		return err
	}
	defer c.leave(e)
	return e.sendTo(ctx, out)
}

// Has reports whether Serve would now start no producer.
func (c *Cache) Has(key Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.find(key) >= 0
}

func (c *Cache) find(key Key) int {
	return slices.IndexFunc(c.open, func(e *entry) bool { return e.key == key && !e.withdrawn })
}

func (c *Cache) join(request Request, start func() (Producer, error)) (*entry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := c.find(request.Key); at >= 0 {
		e := c.open[at]
		e.readers++
		if !e.hasEnded() {
			e.owners.Add(request.Owner)
		}
		c.open = append(slices.Delete(c.open, at, at+1), e)
		return e, nil
	}
	if request.Estimate > maxAnswer || !c.fitsOnDisk(request) || !c.makeRoom(request.Estimate) {
		return nil, ErrBypass
	}
	file, err := spool.Unnamed(request.Dir)
	if err != nil {
		return nil, ErrBypass
	}
	produce, err := start()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	e := &entry{key: request.Key, estimate: request.Estimate, file: file, readers: 1, stop: stop, grown: make(chan struct{}), ended: make(chan struct{})}
	e.owners.Add(request.Owner)
	e.expiry = time.AfterFunc(lifetime, func() { c.withdraw(e) })
	c.open = append(c.open, e)
	go func() {
		defer close(e.ended)
		defer stop()
		// Before any reader learns of a failure, or its retry would meet it again.
		if e.err = produce(git.ForOwners(ctx, &e.owners), e); e.err != nil || e.length() > maxAnswer {
			c.withdraw(e)
		}
	}()
	return e, nil
}

// fitsOnDisk is asked first, since an answer that is half sent cannot begin again.
func (c *Cache) fitsOnDisk(request Request) bool {
	needed := request.Estimate + spareBytes
	for _, e := range c.open {
		needed += e.toCome()
	}
	return needed <= freeBytes(request.Dir)
}

var freeBytes, fileLimit = spool.FreeBytes, spool.FileLimit

// makeRoom closes idle entries. Those that are being read count, and stay.
func (c *Cache) makeRoom(needed int64) bool {
	for {
		bytes := needed
		for _, e := range c.open {
			bytes += e.length() + e.toCome()
		}
		if len(c.open) < min(maxEntries, fileLimit()/16) && bytes <= maxBytes {
			return true
		}
		idle := slices.IndexFunc(c.open, func(e *entry) bool { return e.readers == 0 })
		if idle < 0 {
			return false
		}
		c.close(c.open[idle])
	}
}

func (c *Cache) withdraw(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.withdrawn = true
	if e.readers == 0 {
		c.close(e)
	}
}

// leave stops a producer that has lost its last reader, and waits for it.
func (c *Cache) leave(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.readers == 1 && !e.hasEnded() {
		e.withdrawn = true
		c.mu.Unlock()
		e.stop()
		<-e.ended
		c.mu.Lock()
	}
	e.readers--
	if e.readers == 0 && e.withdrawn {
		c.close(e)
	}
}

func (c *Cache) close(e *entry) {
	e.expiry.Stop()
	_ = e.file.Close() // nothing reads it any more
	c.open = slices.DeleteFunc(c.open, func(other *entry) bool { return other == e })
}
