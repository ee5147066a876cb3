package service

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/workqueue"
)

func (w *webhookWork) share() *workqueue.Share[journal.WebhookKey] {
	return &workqueue.Share[journal.WebhookKey]{
		Leases: w.service.leases, Look: w.look,
		Name: func(key journal.WebhookKey) string { return "webhook/" + key.WebhookID + "/" + key.ProjectUID },
	}
}

// look says whether a step would do anything.
func (w *webhookWork) look(ctx context.Context, key journal.WebhookKey) (workqueue.Standing, error) {
	q := &webhookQueue{Service: w.service}
	if err := q.load(ctx, key); errors.Is(err, journal.ErrNotFound) {
		return workqueue.Standing{Due: !q.isUnstored()}, nil
	} else if err != nil {
		return workqueue.Standing{}, err
	}
	standing := workqueue.Standing{
		Due:      (q.cursor.Seq < q.project.Seq || !q.cursor.Outage.Since.IsZero()) && !q.hasEnded(),
		Settings: fmt.Sprintln(q.webhook.VaultID, w.sending.outdatedBy(q.cursor)),
	}
	if !q.abandoned() {
		standing.Wait = q.cursor.RetryAt.Sub(q.now())
	}
	return standing, nil
}

// deliveriesUnderWay knows each one's cursor, to tell another server's change to it from this one's own.
type deliveriesUnderWay struct {
	mu       sync.Mutex
	versions map[journal.WebhookKey]int64
}

func (d *deliveriesUnderWay) begin(cursor journal.WebhookCursor) (end func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.versions == nil {
		d.versions = map[journal.WebhookKey]int64{}
	}
	d.versions[cursor.WebhookKey] = cursor.Version
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.versions, cursor.WebhookKey)
	}
}

func (d *deliveriesUnderWay) outdatedBy(stored journal.WebhookCursor) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	version, sending := d.versions[stored.WebhookKey]
	return sending && stored.Version > version
}
