package core

import (
	"github.com/gitshelf/gitshelf/gitserver/internal/lfs"
	"github.com/gitshelf/gitshelf/gitserver/internal/quota"
)

type upkeep struct {
	meter quota.Meter
}

func newUpkeep(s *Service) *upkeep {
	meter := quota.Meter{Journal: s.journal, Default: s.config.Quota}
	s.receiver.LFS.Ledger = &lfs.Ledger{Journal: s.journal, Meter: meter, Now: s.now}
	return &upkeep{meter: meter}
}

func (*upkeep) run() {}
