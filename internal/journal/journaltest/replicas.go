package journaltest

var replicasTests = map[string]func(fixture){}
