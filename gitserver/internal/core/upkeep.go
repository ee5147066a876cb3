package core

import "context"

type upkeep struct{}

func newUpkeep(*Service) *upkeep { return &upkeep{} }

func (*upkeep) run() {}

func (*Service) checkQuota(context.Context, *attempt) error { return nil }
