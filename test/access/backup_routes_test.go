package access

var backupRoutes = []routeRow{}
