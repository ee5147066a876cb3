package journaltest

var archiveTests = map[string]func(fixture){}
