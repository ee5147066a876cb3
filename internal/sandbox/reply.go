package sandbox

import (
	"errors"

	"github.com/gitshelf/gitshelf"
)

// The helper's commands for an executor. Each answers with a Reply, but for
// ExportCommand, which writes a stream.
const (
	// AttachCommand answers with Attached.
	AttachCommand = "attach"
	// UnpublishedCommand answers with a list of export.Work.
	UnpublishedCommand = "unpublished"
	// ParkCommand answers with the ref, or "" when nothing had to be parked.
	ParkCommand = "park"
	// ParkHastilyCommand is the same for a sandbox that is being stopped.
	ParkHastilyCommand = "park-hastily"
	// ExitStatusCommand answers with that of the workspace's command, or null.
	ExitStatusCommand = "exit-status"
	// ExportCommand reads an export.Request from stdin, and ReceiptCommand an export.Receipt.
	ExportCommand  = "export"
	ReceiptCommand = "receipt"
)

// Attached says what attaching did.
type Attached struct {
	// Reviews maps a slot's name to its worktree of the review commit.
	Reviews map[string]string `json:"reviews,omitempty"`
}

// Reply carries a command's result or its failure, which so keeps its code and fix.
type Reply[Result any] struct {
	Result  Result          `json:"result"`
	Refusal *gitshelf.Error `json:"refusal,omitempty"`
	Failure string          `json:"failure,omitempty"`
}

// NewReply wraps what a command's work returned.
func NewReply[Result any](result Result, err error) Reply[Result] {
	reply := Reply[Result]{Result: result}
	// One that is wrapped, or joined with others, would lose that text.
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok && refused.Error() == err.Error() {
		reply.Refusal = refused
	} else if err != nil {
		reply.Failure = err.Error()
	}
	return reply
}

// Err returns the failure, or nil.
func (r Reply[Result]) Err() error {
	switch {
	case r.Refusal != nil:
		return r.Refusal
	case r.Failure != "":
		return errors.New(r.Failure)
	}
	return nil
}
