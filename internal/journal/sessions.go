package journal

type Sessions interface{}
