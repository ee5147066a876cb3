package odb

import (
	"math"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	lru "github.com/hashicorp/golang-lru/v2"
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
		c.used -= evicted.cost()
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
	if object.cost() > c.budget/8 {
		return
	}
	c.objects.Remove(key)
	c.objects.Add(key, object)
	c.used += object.cost()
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

const (
	rememberedShapes = 1 << 15
	rememberedPeels  = 1 << 15
)

// Facts remembers what was worked out about one repository's objects, so that
// the work of a push does not grow with history. A fact follows from an id and
// never goes stale, but is no evidence that the object exists. Facts is safe
// for concurrent use.
type Facts struct {
	serial uint64
	shapes *lru.Cache[ID, Shape]
	peeled *lru.Cache[ID, peeled]

	mu      sync.RWMutex
	nodes   map[ID]*Node
	touched map[ID]touched

	reach reach
}

type peeled struct {
	id   ID
	kind plumbing.ObjectType
}

// NewFacts returns facts about nothing yet.
func NewFacts() *Facts {
	// These fail only on a size below 1.
	shapes, _ := lru.New[ID, Shape](rememberedShapes)
	peels, _ := lru.New[ID, peeled](rememberedPeels)
	return &Facts{
		serial: serials.Add(1), shapes: shapes, peeled: peels, nodes: map[ID]*Node{}, touched: map[ID]touched{},
		reach: reach{turn: make(chan struct{}, 1)},
	}
}

func (f *Facts) node(id ID) *Node {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.nodes[id]
}

func (f *Facts) addNode(node *Node) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.nodes[node.ID] = node
}
