package journal

type Overviews interface{}
