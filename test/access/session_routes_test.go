package access

var sessionRoutes = []routeRow{}
