package sqldb

import "github.com/gitshelf/gitshelf/internal/journal"

func storeProjectWebhooks(session, journal.Write) error { return nil }

func storeOrgWebhooks(session, journal.Change) error { return nil }
