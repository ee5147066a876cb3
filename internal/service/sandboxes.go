package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// maxReasonBytes keeps git's whole output from an event.
const maxReasonBytes = 4 << 10

var sandboxStates = []gitshelf.SandboxState{
	gitshelf.SandboxReady, gitshelf.SandboxFailed, gitshelf.SandboxLost, gitshelf.SandboxSuspended, gitshelf.SandboxDeleted,
}

// ReportSandbox records a turn in a sandbox's life. Its demand need not be
// open, or exist: a sandbox can fail before its first token, and outlive its last.
func (s *Service) ReportSandbox(ctx context.Context, call Call, name string, report gitshelf.SandboxReport) (gitshelf.Event, error) {
	project, err := s.open(ctx, call, name, auth.ManageDemands)
	if err == nil {
		err = checkSandboxReport(report)
	}
	if err != nil {
		return gitshelf.Event{}, err
	}
	report.Reason = clip.Bytes(report.Reason, maxReasonBytes)
	events, err := s.commit(ctx, write{
		call: call, action: auth.ManageDemands, project: project, idempotency: idempotent(call, "sandbox "+project.UID, report),
		decide: func(a *attempt) error {
			a.Emit(gitshelf.Event{Type: gitshelf.EventType("sandbox." + report.State), Demand: report.Demand, Sandbox: &report})
			return nil
		},
	})
	if err != nil {
		return gitshelf.Event{}, err
	}
	return events[0], nil
}

func checkSandboxReport(report gitshelf.SandboxReport) error {
	switch {
	case report.Name == "":
		return refusal.Invalid("the sandbox has no name").Fix("give name")
	case !slices.Contains(sandboxStates, report.State):
		return refusal.Invalid("%.50q is no state of a sandbox", report.State).Fix("give state as ready, failed, lost, suspended or deleted")
	case len(report.Parked) > maxPathBytes:
		return refusal.Invalid("parked is too long to be a ref").Fix("give the ref's name, or leave it out")
	}
	return cmp.Or(checkDemandID(report.Demand),
		checkLabel("name", report.Name), checkLabel("workspace", report.Workspace), checkLabel("executor", report.Executor))
}
