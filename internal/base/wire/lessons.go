package wire

import (
	"time"

	"github.com/gitshelf/gitshelf"
)

// CitedSource is code that one or more lessons cite.
type CitedSource struct {
	ID string `json:"id"`
	gitshelf.LessonSource
	Stale gitshelf.SourceState `json:"stale,omitempty" enum:"changed,gone" doc:"What was last reported of it, unless that was current"`
}

// SourceList is all the code that a shelf's lessons cite.
type SourceList struct {
	Sources []CitedSource `json:"sources"`
}

// SourceCheck is what a repository's default branch has made of a source.
type SourceCheck struct {
	ID    string               `json:"id"`
	State gitshelf.SourceState `json:"state" enum:"current,changed,gone"`
	AsOf  time.Time            `json:"asOf" doc:"The commit time of the branch's tip. An older report does not replace a newer one"`
}

// SourceReport tells the server, which has no code, what a checkout found.
type SourceReport struct {
	Checks []SourceCheck `json:"checks"`
}

// Checkout is how the caller's own code compares with what lessons cite. It counts for one request.
type Checkout struct {
	States map[string]gitshelf.SourceState `json:"states,omitempty" doc:"changed, gone or elsewhere, by the source's id"`
}

// CheckoutKey names a Checkout in the _meta of an MCP call.
const CheckoutKey = "gitshelf/checkout"

// BriefRequest asks for a brief whose lessons are judged by the caller's checkout.
type BriefRequest struct {
	Query    string    `json:"query,omitempty"`
	Budget   int       `json:"budget,omitempty"`
	Checkout *Checkout `json:"checkout,omitempty"`
}

// NoSource, as the only path among a tool's sources, says that the lesson cites no code.
const NoSource = "none"

// Verdict is what an agent makes of a lesson.
type Verdict string

// The verdicts.
const (
	Confirm Verdict = "confirm"
	Correct Verdict = "correct"
	Retire  Verdict = "retire"
)
