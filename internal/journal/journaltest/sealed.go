package journaltest

func vault(fixture) {}

func reseal(fixture) {}
