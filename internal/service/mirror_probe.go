package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/engine"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

const probePatience = 10 * time.Second

// probeMirror asks the remote for its refs before anything is stored.
func (s *Service) probeMirror(ctx context.Context, put *mirrorPut) error {
	target, err := s.mirrors.Target(ctx, put.project.Name, put.next.MirrorSettings)
	if put.secret.Kind != "" {
		target.Secret = put.secret.Value
	}
	if err == nil {
		probing, cancel := context.WithTimeoutCause(ctx, probePatience,
			&remote.Failure{Cause: remote.Unreachable, Message: "the remote did not answer within " + probePatience.String()})
		defer cancel()
		put.overwrite, err = s.mirrors.Probe(probing, target)
	}
	if failure, ok := errors.AsType[*remote.Failure](err); ok {
		put.failure, err = engine.FailureOf(failure, s.now()), put.refuse(failure)
	}
	if err != nil || !put.Force {
		put.overwrite = nil
		return err
	}
	return s.narrowOverwrite(ctx, put)
}

// refuse returns nil for a failure that can be mended without another request.
func (put *mirrorPut) refuse(failure *remote.Failure) error {
	refused := refusal.New(gitshelf.ErrRefused, "%s", failure.Message)
	switch failure.Cause {
	case remote.Address:
		return refused.Fix("%s", failure.Offer)
	case remote.HostKey:
		return refused.Fix("compare that fingerprint with the one that the host publishes. If they agree, add this (in the API, knownHosts):\n  --known-hosts %s", shell.Quote(failure.Offer))
	case engine.CauseSharedCredential:
		return refused.Fix("give the mirror a credential of its own, or have an admin of %s look at: gitshelf mirror credential list %[1]s", put.next.Org)
	}
	return nil
}

// narrowOverwrite leaves out the refs that only the remote has.
func (s *Service) narrowOverwrite(ctx context.Context, put *mirrorPut) error {
	snapshot, err := s.copies.Acquire(ctx, put.project)
	if err != nil {
		return explain(err)
	}
	defer snapshot.Release()
	put.overwrite = slices.DeleteFunc(put.overwrite, func(ref journal.Ref) bool {
		own := snapshot.Refs().Get(ref.Name)
		return own.IsZero() || own == ref.ID
	})
	put.overwrite = append(put.overwrite, reportedValues(put.next, gitshelf.MirrorSync{Force: true})...)
	return nil
}
