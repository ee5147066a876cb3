package access

var searchRoutes = []routeRow{
	{"GET" + project + "/search?query=rules", "", readers, 200},
	{"GET" + api + "/search?query=rules", "", anyToken, 200},
	{"GET" + project + "/demands/{id}/brief", "", readers, 200},
	{"POST" + project + "/demands/{id}/brief", `{}`, readers, 200},
	{"GET" + project + "/sources", "", readers, 200},
	{"PATCH" + project + "/sources", `{"checks": []}`, writers, 204},
}
