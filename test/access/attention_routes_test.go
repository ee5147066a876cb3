package access

var attentionRoutes = []routeRow{}

func (w world) fillAttention(route string) []string { return nil }
