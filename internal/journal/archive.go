package journal

type Archive interface{}
