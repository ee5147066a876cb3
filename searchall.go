package gitshelf

// SearchAllQuery asks for a page of the shelves that have a match.
type SearchAllQuery struct {
	// Text and Path are as in a SearchQuery.
	Text, Path string
	// Org keeps only that organisation's shelves.
	Org string
	// Offset is the number of better shelves to pass over.
	Offset int
	// Limit is the most shelves to return. It is a default when zero.
	Limit int
}

// SearchAllResult is a page of shelves, the one with the best match first.
type SearchAllResult struct {
	Shelves  []ShelfHits `json:"shelves"`
	Total    int         `json:"total" doc:"The shelves with a match, on all pages"`
	Searched int         `json:"searched" doc:"The shelves that were searched"`
	Failed   []string    `json:"failed" doc:"The shelves that could not be searched. A search of one says why"`
}

// ShelfHits are one shelf's best matches.
type ShelfHits struct {
	Project string      `json:"project"`
	Commit  string      `json:"commit" doc:"The tip of main that was searched"`
	Hits    []SearchHit `json:"hits" doc:"Up to three, best first"`
	More    bool        `json:"more,omitempty" doc:"A search of this shelf finds more"`
	Partial bool        `json:"partial,omitempty" doc:"None of its documents has all the words"`
}
