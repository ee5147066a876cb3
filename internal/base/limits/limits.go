// Package limits holds the bounds that keep one client from exhausting the server.
package limits

import (
	"runtime"
	"time"
)

// Limits are all positive. docs/limits.md describes each.
type Limits struct {
	PushBytes       int64
	InflatedBytes   int64
	ShelfBlobBytes  int64
	CommitBodyBytes int64
	LFSObjectBytes  int64

	Objects     int
	TreeDepth   int
	TreeEntries int
	RefsPerPush int

	RequestsPerSecond int
	RequestBurst      int

	GitProcesses int
	GitQueue     int

	Stall time.Duration
}

// Default returns limits well above what a busy agent does.
func Default() Limits {
	return Limits{
		PushBytes:         2 << 30,
		InflatedBytes:     32 << 30,
		ShelfBlobBytes:    5 << 20,
		CommitBodyBytes:   16 << 20,
		LFSObjectBytes:    5 << 30,
		Objects:           2_000_000,
		TreeDepth:         128,
		TreeEntries:       1_000_000,
		RefsPerPush:       1000,
		RequestsPerSecond: 200,
		RequestBurst:      2000,
		GitProcesses:      max(16, 4*runtime.GOMAXPROCS(0)),
		GitQueue:          1024,
		Stall:             time.Minute,
	}
}
