package wire

import "github.com/gitshelf/gitshelf"

// PurgeList is all of a project's purges, oldest first.
type PurgeList struct {
	Purges []gitshelf.PurgeReport `json:"purges"`
}
