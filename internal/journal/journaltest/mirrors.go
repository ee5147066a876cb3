package journaltest

func mirrors(fixture) {}
