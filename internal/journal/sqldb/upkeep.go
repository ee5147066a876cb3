package sqldb

import "github.com/gitshelf/gitshelf/internal/journal"

func storeUsage(session, journal.Write) error { return nil }
