package service

import (
	"context"
	"errors"
	"slices"

	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/engine"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

// mirrorStepBytes is well below the 2 GB at which GitHub refuses a push.
const mirrorStepBytes = 500 << 20

type mirrorWork struct {
	*engine.Engine
	service *Service
}

func newMirrorWork(s *Service) *mirrorWork {
	c := s.config
	engine := engine.New(engine.Config{
		Journal: s.journal, Copies: s.copies, Leases: s.leases, LFS: s.receiver.LFS, Git: c.Git, Vault: c.Vault,
		Dialer:     remote.Dialer{Guard: c.Egress, Stall: c.Limits.Stall, Scratch: s.copies.Scratch, Tokens: remote.NewAppTokens()},
		StepBytes:  min(c.Limits.PushBytes, mirrorStepBytes),
		RetryDelay: c.RetryDelay, OutageGrace: c.OutageGrace, Alert: s.alertMirror, Log: c.Log, Now: s.now,
	})
	if c.Metrics != nil {
		c.Metrics.MustRegister(engine)
	}
	return &mirrorWork{Engine: engine, service: s}
}

func (w *mirrorWork) start() { w.Start(w.service.ctx) }

// written runs in the project's turn, so it must not block.
func (w *mirrorWork) written(write journal.Write) { w.Written(write) }

func (w *mirrorWork) close() { w.Close() }

func mirrorOwner(id string) string { return "mirror:" + id }

// alertMirror leaves alone what a person has dismissed.
func (s *Service) alertMirror(ctx context.Context, project journal.Project, mirror journal.MirrorSettings, problems []engine.Alert) error {
	_, err := s.commit(ctx, write{project: project, decide: func(a *attempt) error {
		current, err := s.journal.Mirror(ctx, project.UID, mirror.Name)
		if errors.Is(err, journal.ErrNotFound) || err == nil && current.ID != mirror.ID {
			return nil
		}
		if err != nil {
			return err
		}
		owner := mirrorOwner(mirror.ID)
		standing, err := s.journal.Attention(ctx, project.UID, journal.AttentionQuery{Owner: owner, States: unresolved})
		if err != nil {
			return err
		}
		var alerts []alert
		for _, problem := range problems {
			if !problem.Told || slices.ContainsFunc(standing, func(item journal.AttentionItem) bool { return item.Key == problem.Key }) {
				alerts = append(alerts, alert{key: problem.Key, item: problem.Item})
			}
		}
		return s.decideAlerts(ctx, a, owner, alerts)
	}})
	return err
}
