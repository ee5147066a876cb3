package access

var purgeRoutes = []routeRow{
	{"POST" + project + "/purges", `{"paths": ["rules/README.md"], "dryRun": true}`, projectAdmins, 200},
	{"GET" + project + "/purges", "", projectAdmins, 200},
}
