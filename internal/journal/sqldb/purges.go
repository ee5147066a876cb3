package sqldb

import "github.com/gitshelf/gitshelf/internal/journal"

func storePurge(session, journal.Write) error { return nil }
