package wire

import "github.com/gitshelf/gitshelf"

// CopyState is one word for how a node's copy of a repository stands.
func CopyState(c gitshelf.CachedCopy) string {
	switch {
	case c.Present && c.Error != "":
		return "stale"
	case c.Present:
		return "cached"
	case c.Error != "":
		return "failed"
	case c.Probed:
		return "reachable"
	}
	return "unprobed"
}
