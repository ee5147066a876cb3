package journaltest

func webhooks(fixture) {}
