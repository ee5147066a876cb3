package access

var backupRoutes = []routeRow{{"GET" + api + "/backup", "", serverAdmins, 200}}
