package access

var sessionRoutes = []routeRow{
	{"POST" + api + "/cockpit-links", "", anyToken &^ (demandReader | demandWriter | demandElsewhere | service | serviceElsewhere), 201},
}
