// Package limits holds the bounds that keep one client from exhausting the server.
package limits

import (
	"runtime"
	"time"
)

// Limits keep one client from exhausting the server. docs/limits.md describes each.
// Programs know the type as gitserver.Limits, so its fields are promised.
type Limits struct {
	// PushBytes bounds a push as it is sent.
	PushBytes int64
	// InflatedBytes bounds the objects of a push once unpacked.
	InflatedBytes int64
	// ShelfBlobBytes bounds one file of a shelf.
	ShelfBlobBytes int64
	// CommitBodyBytes bounds the JSON body of a commit through the API.
	CommitBodyBytes int64
	// LFSObjectBytes bounds one Git LFS object.
	LFSObjectBytes int64

	// Objects bounds the number of objects in a push.
	Objects int
	// TreeDepth bounds how deep folders nest.
	TreeDepth int
	// TreeEntries bounds the files and folders in a commit's tree.
	TreeEntries int
	// RefsPerPush bounds the refs that one push changes.
	RefsPerPush int

	// RequestsPerSecond is the rate that one credential may keep up.
	RequestsPerSecond int
	// RequestBurst is how far one credential may run ahead of that rate.
	RequestBurst int

	// GitProcesses bounds the git processes that run at once.
	GitProcesses int
	// GitQueue bounds the requests that wait for one.
	GitQueue int

	// Stall is how long a client may send or take nothing in mid-request.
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
