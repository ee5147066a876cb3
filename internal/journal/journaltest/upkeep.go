package journaltest

var upkeepTests = map[string]func(fixture){}
