package access

var searchRoutes = []routeRow{
	{"GET" + project + "/search?query=rules", "", readers, 200},
	{"GET" + api + "/search?query=rules", "", anyToken, 200},
	{"GET" + project + "/demands/{id}/brief", "", readers, 200},
}
