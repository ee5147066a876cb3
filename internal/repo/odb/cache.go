package odb

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cacheOverhead is roughly what an entry costs besides its data.
const cacheOverhead = 200

// Cache holds inflated objects for all repositories under one byte budget. It
// is keyed by open pack or by repository, so no project can learn from it what another holds.
type Cache struct {
	budget int
	// permits are those of Store.LimitLargeReads.
	permits chan struct{}

	mu      sync.Mutex
	used    int
	objects *simplelru.LRU[cacheKey, rawObject]
}

// cacheKey is a pack's serial with an offset, or a repository's with an id. The
// first serves delta chains, and the second outlasts a repack.
type cacheKey struct {
	serial uint64
	offset int64
	id     ID
}

func (p *Pack) key(offset int64) cacheKey { return cacheKey{serial: p.serial, offset: offset} }

func (f *Facts) key(id ID) cacheKey { return cacheKey{serial: f.serial, id: id} }

// NewCache returns a cache of about budget bytes.
func NewCache(budget int) *Cache {
	c := &Cache{budget: budget, permits: make(chan struct{}, maxLargeReaders)}
	c.objects, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, evicted rawObject) { // fails only on a size below 1
		c.used -= cap(evicted.data) + cacheOverhead
	})
	return c
}

func (c *Cache) get(key cacheKey) (rawObject, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.objects.Get(key)
}

func (c *Cache) add(key cacheKey, object rawObject) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cap(object.data) > c.budget/8 || c.objects.Contains(key) {
		return
	}
	c.objects.Add(key, object)
	c.used += cap(object.data) + cacheOverhead
	for c.used > c.budget {
		c.objects.RemoveOldest()
	}
}

// Forget empties the cache.
func (c *Cache) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.objects.Purge()
}
