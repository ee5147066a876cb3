package access

var webhookRoutes = []routeRow{}

func (w world) fillWebhook(route string) []string { return nil }
