package access

var mirrorRoutes = []routeRow{}

func (w world) fillMirror(route string) []string { return nil }
