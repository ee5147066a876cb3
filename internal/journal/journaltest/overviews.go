package journaltest

var overviewsTests = map[string]func(fixture){}
