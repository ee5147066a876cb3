package core

import "github.com/gitshelf/gitshelf/internal/journal"

type webhookWork struct{ service *Service }

func newWebhookWork(s *Service) *webhookWork { return &webhookWork{service: s} }

func (w *webhookWork) start() {}

// written runs in the project's turn, so it must not block.
func (w *webhookWork) written(journal.Write) {}

func (w *webhookWork) close() {}
