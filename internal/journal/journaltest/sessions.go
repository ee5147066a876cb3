package journaltest

var sessionsTests = map[string]func(fixture){}
