package executor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

const (
	// The sandbox's side decides how much the helper prints.
	maxReplyBytes     = 4 << 20
	maxComplaintBytes = 8 << 10
)

// Helper runs one command of gitshelf-sandbox in a sandbox. stdin may be nil. It
// is a publish.Sandbox.
type Helper func(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) (status int, err error)

// Ask runs one of the commands that answer with a sandbox.Reply.
func Ask[Result any](ctx context.Context, helper Helper, command string, stdin io.Reader, progress io.Writer) (Result, error) {
	var reply sandbox.Reply[Result]
	answer := &capped{limit: maxReplyBytes}
	if err := helper.run(ctx, command, stdin, answer, progress); err != nil {
		return reply.Result, err
	}
	if err := json.Unmarshal(answer.kept, &reply); err != nil {
		return reply.Result, fmt.Errorf("read the answer of gitshelf-sandbox %s: %w", command, err)
	}
	return reply.Result, reply.Err()
}

// within returns a helper that gives up on a command after limit.
func (h Helper) within(limit time.Duration) Helper {
	return func(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
		limited, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		status, err := h(limited, command, stdin, stdout, stderr)
		if err != nil && limited.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("gitshelf-sandbox %s did not end within %.0f minutes", command, limit.Minutes())
		}
		return status, err
	}
}

func (h Helper) run(ctx context.Context, command string, stdin io.Reader, stdout, progress io.Writer) error {
	complaint := &capped{limit: maxComplaintBytes}
	status, err := h(ctx, command, stdin, stdout, io.MultiWriter(complaint, progress))
	if err != nil || status == 0 {
		return err
	}
	return errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(string(complaint.kept)), "gitshelf-sandbox: "),
		fmt.Sprintf("gitshelf-sandbox %s ended with status %d", command, status)))
}

// Export implements publish.Sandbox.
func (h Helper) Export(ctx context.Context, request export.Request, stream io.Writer) error {
	text, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return h.run(ctx, sandbox.ExportCommand, bytes.NewReader(text), stream, io.Discard)
}

// Note implements publish.Sandbox.
func (h Helper) Note(ctx context.Context, receipt export.Receipt) error {
	text, err := json.Marshal(receipt)
	if err == nil {
		_, err = Ask[struct{}](ctx, h, sandbox.ReceiptCommand, bytes.NewReader(text), io.Discard)
	}
	return err
}

// capped keeps the start of what is written to it.
type capped struct {
	kept  []byte
	limit int
}

func (c *capped) Write(p []byte) (int, error) {
	c.kept = append(c.kept, p[:min(len(p), c.limit-len(c.kept))]...)
	return len(p), nil
}
