package access

var searchRoutes = []routeRow{}
