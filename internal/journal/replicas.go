package journal

type Replicas interface{}
