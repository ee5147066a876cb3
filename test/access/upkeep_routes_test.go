package access

var upkeepRoutes = []routeRow{
	{"GET" + project + "/usage", "", readers, 200},
	{"PUT" + project + "/quota", `{"quota": -1}`, serverAdmins, 200},
	{"POST" + api + "/sweep", `{"dryRun": true}`, serverAdmins, 200},
	{"POST" + api + "/verify", `{"project": "acme/app"}`, serverAdmins, 200},
}
