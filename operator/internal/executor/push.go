package executor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gitshelf/gitshelf"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/inpod"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/pushwire"
)

// maxRecordBytes is a quarter of what an object's annotations may hold.
const maxRecordBytes = 64 << 10

// Push joins two execs: the agent's container streams, and the publisher's pushes.
func (e *Executor) Push(ctx context.Context, name string, request gitshelf.PushRequest, revise port.Reviser) (gitshelf.Publication, error) {
	s, err := e.ready(ctx, name)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	p := planOf(s)
	i, err := port.PushedSlot(p, request.Slot)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	slot, now := p.Slots[i].Name, revise(p.Workspace, p.Slots[i])
	ask := pushwire.Ask{
		Workspace: p.Workspace, Slot: slot, Message: request.Message, Force: request.Force,
		AllowSecrets: now.Slot.Push.AllowSecrets, Record: []byte(s.Annotations[names.PushRecord(slot)]),
		// The publisher applies the push rule itself, to the Secrets that it has.
		MovedTo: now.URL,
	}
	done, err := e.drive(ctx, s, ask, request.Progress)
	if err != nil {
		return gitshelf.Publication{}, cmp.Or(ctx.Err(), err)
	}
	result := done.Result
	if err := e.keepRecord(ctx, s, slot, done.Record); err != nil {
		result.Notes = append(result.Notes, lostRecordNote(err))
	}
	return result.Publication(slot), nil
}

func (e *Executor) drive(ctx context.Context, s *v1alpha1.Sandbox, ask pushwire.Ask, progress io.Writer) (done pushwire.Done, err error) {
	publisher := gitshelf.Process{Args: []string{names.Operator, "publish"}, Stderr: progress}
	err = e.converse(ctx, s, names.PublisherContainer, publisher, func(to io.Writer, from io.Reader) (err error) {
		done, err = pushwire.Drive(ctx, to, from, ask, e.helper(s))
		return err
	})
	return done, err
}

// keepRecord saves what the publisher knows of its pushes, as its folder goes with the pod.
func (e *Executor) keepRecord(ctx context.Context, s *v1alpha1.Sandbox, slot string, record []byte) (err error) {
	if len(record) > maxRecordBytes {
		return fmt.Errorf("the record of its pushes is over %d KiB", maxRecordBytes>>10)
	}
	if record != nil {
		_, err = e.annotate(ctx, s, names.PushRecord(slot), string(record))
	}
	return err
}

// keepAgentsRecords is keepRecord for the pushes that the agent asked for, before its pod goes.
func (e *Executor) keepAgentsRecords(ctx context.Context, s *v1alpha1.Sandbox) error {
	if checkReady(s) != nil || !slices.ContainsFunc(s.Spec.Slots, func(slot v1alpha1.Slot) bool { return slot.Push != nil && slot.Push.Agent }) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	var records inpod.Records
	reader := gitshelf.Process{Args: []string{names.Operator, inpod.RecordsCommand}, Stderr: io.Discard}
	err := e.converse(ctx, s, names.PublisherContainer, reader, func(_ io.Writer, from io.Reader) error {
		return json.NewDecoder(from).Decode(&records)
	})
	for slot, record := range records {
		err = errors.Join(err, e.keepRecord(ctx, s, slot, record))
	}
	return err
}

func lostRecordNote(cause error) string {
	return fmt.Sprintf("after a resume, the published commits will count as someone else's, and cannot be replaced: %v", cause)
}
