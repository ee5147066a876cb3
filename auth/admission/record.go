package admission

import (
	"context"

	"github.com/gitshelf/gitshelf"
)

// Record is what the handlers learned about a request, for its one log line.
type Record struct {
	Actor gitshelf.Actor
	// Route is a pattern, so that it can label a metric.
	Route string
	Err   error
}

type recordKey struct{}

// WithRecord starts a request's record.
func WithRecord(ctx context.Context) (context.Context, *Record) {
	record := &Record{}
	return context.WithValue(ctx, recordKey{}, record), record
}

// RecordOf returns the request's record, or a spare one if none was started.
func RecordOf(ctx context.Context) *Record {
	if record, ok := ctx.Value(recordKey{}).(*Record); ok {
		return record
	}
	return &Record{}
}
