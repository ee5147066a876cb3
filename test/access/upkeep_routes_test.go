package access

var upkeepRoutes = []routeRow{}
