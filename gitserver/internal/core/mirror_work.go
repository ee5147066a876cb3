package core

import "github.com/gitshelf/gitshelf/internal/journal"

type mirrorWork struct{ service *Service }

func newMirrorWork(s *Service) *mirrorWork { return &mirrorWork{service: s} }

func (w *mirrorWork) start() {}

// written runs in the project's turn, so it must not block.
func (w *mirrorWork) written(journal.Write) {}

func (w *mirrorWork) close() {}
