package git

import (
	"context"
	"slices"
	"sync"
)

// Owner is whom a command is run for. The zero value is the server's own work.
type Owner struct{ Project, Caller string }

// Owners all wait for the same commands. Each command starts at the first turn that
// any of them gets, and counts against that one's share. The zero value is empty.
type Owners struct {
	mu   sync.Mutex
	list []Owner
	// queue is where their commands wait, once one has.
	queue *queue
}

type ownersKey struct{}

// ForOwner has the commands that run under the context count against that owner's share.
func ForOwner(ctx context.Context, owner Owner) context.Context {
	return ForOwners(ctx, &Owners{list: []Owner{owner}})
}

// ForOwners is ForOwner for work that more owners may come to wait for.
func ForOwners(ctx context.Context, owners *Owners) context.Context {
	return context.WithValue(ctx, ownersKey{}, owners)
}

// Add lets a command that already waits take the owner's turn too.
func (o *Owners) Add(owner Owner) {
	o.mu.Lock()
	if !slices.Contains(o.list, owner) {
		o.list = append(o.list, owner)
	}
	q := o.queue
	o.mu.Unlock()
	if q != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.dispatch()
	}
}

func (o *Owners) waitIn(q *queue) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = q
}

func (o *Owners) all() []Owner {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.list
}

// ownersOf returns the context's owners, or else the fallback alone.
func ownersOf(ctx context.Context, fallback Owner) *Owners {
	if owners, ok := ctx.Value(ownersKey{}).(*Owners); ok && len(owners.all()) > 0 {
		return owners
	}
	return &Owners{list: []Owner{fallback}}
}
