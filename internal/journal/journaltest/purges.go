package journaltest

var purgesTests = map[string]func(fixture){}
