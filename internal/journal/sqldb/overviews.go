package sqldb

import "github.com/gitshelf/gitshelf/internal/journal"

func storeOverview(session, journal.Write) error { return nil }
