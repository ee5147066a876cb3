package core

type purges struct{}

func newPurges(*Service) *purges { return &purges{} }

func (*purges) run() {}
