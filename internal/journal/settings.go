package journal

type Settings interface{}
