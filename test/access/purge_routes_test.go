package access

var purgeRoutes = []routeRow{}
