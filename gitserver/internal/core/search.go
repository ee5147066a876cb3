package core

type searchIndexes struct{}

func newSearchIndexes() *searchIndexes { return &searchIndexes{} }
