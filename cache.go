package gitshelf

import "time"

// CachedRepository is what an executor knows of a repository that slots attach.
type CachedRepository struct {
	Identity string `json:"identity"`
	URL      string `json:"url"`
	// Entry is the match of the credential entry that fills the cache, with the
	// name of its secret. It is "" for an anonymous one.
	Entry string `json:"entry,omitempty"`
	// Bound is set when a definition names it.
	Bound bool `json:"bound"`
	// Present is set once it is cloned.
	Present    bool      `json:"present"`
	Bytes      int64     `json:"bytes,omitempty"`
	ProbedAt   time.Time `json:"probedAt,omitzero"`
	FetchedAt  time.Time `json:"fetchedAt,omitzero"`
	AttachedAt time.Time `json:"attachedAt,omitzero"`
	// Error is git's, from the last probe or fetch.
	Error string `json:"error,omitempty"`
	// Sandboxes names those that mount it.
	Sandboxes []string `json:"sandboxes,omitempty"`
	// Nodes has a cluster's copies, which the fields above sum up.
	Nodes []CachedCopy `json:"nodes,omitempty"`
}

// CachedCopy is what one node of a cluster knows of a repository.
type CachedCopy struct {
	Node string `json:"node"`
	// Probed is set once the node has reached the remote.
	Probed    bool      `json:"probed"`
	Present   bool      `json:"present"`
	FetchedAt time.Time `json:"fetchedAt,omitzero"`
	Error     string    `json:"error,omitempty"`
}
