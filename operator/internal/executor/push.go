package executor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/gitshelf/gitshelf"
	port "github.com/gitshelf/gitshelf/internal/executor"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/pushwire"
)

// maxRecordBytes is half of what an object's annotations may hold.
const maxRecordBytes = 128 << 10

// pushRecords maps a slot's name to its publisher's record.
type pushRecords map[string]json.RawMessage

func recordsOf(s *v1alpha1.Sandbox) pushRecords {
	records := pushRecords{}
	if json.Unmarshal([]byte(s.Annotations[names.PushRecords]), &records) != nil || records == nil {
		return pushRecords{}
	}
	return records
}

// Push joins two execs: the agent's container streams, and the publisher's pushes.
func (e *Executor) Push(ctx context.Context, name string, request gitshelf.PushRequest) (gitshelf.Publication, error) {
	s, err := e.ready(ctx, name)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	i, err := port.PushedSlot(planOf(s), request.Slot)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	slot := s.Spec.Slots[i].Name
	done, err := e.drive(ctx, s, pushwire.Ask{Slot: slot, Message: request.Message, Record: recordsOf(s)[slot]}, request.Progress)
	if err != nil {
		return gitshelf.Publication{}, cmp.Or(ctx.Err(), err)
	}
	result := done.Result
	if err := e.keepRecord(ctx, name, slot, done.Record); err != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("after a resume, these commits will count as someone else's, and cannot be replaced: %v", err))
	}
	return gitshelf.Publication{
		Slot: slot, URL: result.URL, Branch: result.Branch, Before: result.Old, Commit: result.New, Summary: result.String(), Notes: result.Notes,
	}, nil
}

func (e *Executor) drive(ctx context.Context, s *v1alpha1.Sandbox, ask pushwire.Ask, progress io.Writer) (pushwire.Done, error) {
	ctx, cancel := context.WithCancel(ctx)
	stdin, toPublisher := io.Pipe()
	fromPublisher, stdout := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		status, err := e.stream(ctx, s, names.PublisherContainer,
			gitshelf.Process{Args: []string{names.Operator, "publish"}, Stdin: stdin, Stdout: stdout, Stderr: progress})
		err = cmp.Or(err, fmt.Errorf("it ended with status %d", status))
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	// The end of its stdin is what stops a publisher in mid-push.
	defer func() { _, _ = toPublisher.Close(), fromPublisher.Close(); cancel(); <-ended }()
	return pushwire.Drive(ctx, toPublisher, fromPublisher, ask, e.helper(s))
}

// keepRecord saves what the publisher knows of its pushes, as its folder goes with the pod.
func (e *Executor) keepRecord(ctx context.Context, name, slot string, record []byte) error {
	s, err := e.find(ctx, name)
	if err != nil || record == nil {
		return err
	}
	records := recordsOf(s)
	records[slot] = record
	text, err := json.Marshal(records)
	if err == nil && len(text) > maxRecordBytes {
		err = fmt.Errorf("the record of its pushes is over %d KiB", maxRecordBytes>>10)
	}
	if err == nil {
		_, err = e.annotate(ctx, s, names.PushRecords, string(text))
	}
	return err
}
