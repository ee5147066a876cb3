package odb

import (
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	lru "github.com/hashicorp/golang-lru/v2"
)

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
	return &Facts{serial: serials.Add(1), shapes: shapes, peeled: peels, nodes: map[ID]*Node{}, touched: map[ID]touched{}}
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
