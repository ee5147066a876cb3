package sqldb

import "github.com/gitshelf/gitshelf/internal/journal"

func storeMirrors(session, journal.Write) error { return nil }

func storeCredentials(session, journal.Change) error { return nil }
