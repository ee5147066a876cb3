package gitshelf

// SearchQuery asks for a page of a shelf's documents.
type SearchQuery struct {
	// Text is a question or words, with "phrases in quotes" and beginnings such as migrat*.
	Text string
	// Path keeps only this file or folder.
	Path string
	// Offset is the number of better hits to pass over.
	Offset int
	// Limit is a default when zero.
	Limit int
}

// SearchResult is a page of hits, best first.
type SearchResult struct {
	Commit  string      `json:"commit" doc:"The tip of main that was searched"`
	Hits    []SearchHit `json:"hits"`
	Total   int         `json:"total" doc:"The hits on all pages"`
	Partial bool        `json:"partial,omitempty" doc:"No document has all the words, so these have some"`
}

// SearchHit is a document that matches.
type SearchHit struct {
	Path    string        `json:"path"`
	Title   string        `json:"title"`
	Snippet []SnippetPart `json:"snippet" doc:"One passage of plain text, in parts"`
	Stale   bool          `json:"stale,omitempty" doc:"It is a lesson whose code has changed or gone"`
	Caution string        `json:"caution,omitempty" doc:"Why not to take the lesson as it stands"`
}

// SnippetPart is a stretch of a hit's passage.
type SnippetPart struct {
	Text  string `json:"text"`
	Match bool   `json:"match,omitempty"`
}

// BriefRequest asks for a demand's starting package.
type BriefRequest struct {
	// Query says what the work is about. The default is the demand's id, title
	// and description, and the titles in its folder.
	Query string
	// Budget bounds the bytes of the brief's text. It is a default when zero.
	Budget int
}

// Brief is what an agent should read before it starts on a demand.
type Brief struct {
	Demand    string          `json:"demand"`
	Commit    string          `json:"commit" doc:"The tip of main that it was taken from"`
	Text      string          `json:"text" doc:"Markdown, within the budget"`
	Documents []BriefDocument `json:"documents" doc:"Those in the text, in its order"`
	Omitted   []BriefDocument `json:"omitted" doc:"Those that did not fit or are no text, and the rules for other work"`
}

// BriefDocument is a document that a brief has, or wanted.
type BriefDocument struct {
	Path    string      `json:"path"`
	Reason  BriefReason `json:"reason" enum:"rule,demand,match,recent"`
	Excerpt bool        `json:"excerpt,omitempty" doc:"The text has only its start or its best passage"`
	NotUTF8 bool        `json:"notUtf8,omitempty" doc:"It was left out for its encoding"`
	Stale   bool        `json:"stale,omitempty" doc:"It is a lesson whose code has changed or gone"`
}

// BriefReason says why a brief wants a document.
type BriefReason string

// The reasons. BriefRecent is for one of the newest lessons, in a brief without a query.
const (
	BriefRule   BriefReason = "rule"
	BriefDemand BriefReason = "demand"
	BriefMatch  BriefReason = "match"
	BriefRecent BriefReason = "recent"
)
