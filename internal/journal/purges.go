package journal

type Purges interface{}

type PurgeRows struct{}
