package odb

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cacheOverhead is roughly what an entry costs besides its data.
const cacheOverhead = 160

// Cache holds inflated objects for all repositories under one byte budget. It
// is keyed by open pack, so no project can learn from it what another holds.
type Cache struct {
	budget int

	mu      sync.Mutex
	used    int
	objects *simplelru.LRU[cacheKey, rawObject]
}

type cacheKey struct {
	pack   uint64
	offset int64
}

// NewCache returns a cache of about budget bytes.
func NewCache(budget int) *Cache {
	c := &Cache{budget: budget}
	c.objects, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, evicted rawObject) { // fails only on a size below 1
		c.used -= cap(evicted.data) + cacheOverhead
	})
	return c
}

func (c *Cache) get(p *Pack, offset int64) (rawObject, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.objects.Get(cacheKey{p.serial, offset})
}

func (c *Cache) add(p *Pack, offset int64, object rawObject) {
	key := cacheKey{p.serial, offset}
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
