package journal

type Upkeep interface{}
