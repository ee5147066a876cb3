package wire

import "github.com/gitshelf/gitshelf"

// JSONLinesType is the media type of an answer that is written as work goes on.
const JSONLinesType = "application/x-ndjson"

// QuotaRequest sets a project's quota.
type QuotaRequest struct {
	Quota gitshelf.Quota `json:"quota" doc:"Bytes, -1 for no limit, or 0 for the server's default"`
}

// UpkeepLine is one line of a sweep's or a verification's answer. The last has
// a result or a problem. One with no member keeps the connection open.
type UpkeepLine struct {
	Step         *gitshelf.UpkeepStep   `json:"step,omitempty"`
	Sweep        *gitshelf.SweepReport  `json:"sweep,omitempty"`
	Verification *gitshelf.Verification `json:"verification,omitempty"`
	Problem      *Problem               `json:"problem,omitempty"`
}
