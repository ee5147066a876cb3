package journaltest

var settingsTests = map[string]func(fixture){}
