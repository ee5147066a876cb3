package access

var sessionRoutes = []routeRow{
	{"POST" + api + "/cockpit-links", "", anyToken &^ (demandReader | demandWriter | demandElsewhere | service | serviceElsewhere), 201},
	{"PUT" + api + "/login/email", `{"accessToken": "unknown"}`, stranger | unverifiedEmail | groupWriter | adminByGroup, 200},
}
