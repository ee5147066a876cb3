package access

const (
	sandboxRunners = serverAdmins | service
	sandboxSeers   = readers &^ ownDemand
)

// This server runs no sandboxes, which only those whom a route lets in may learn.
// internal/service/sandboxes tests who may use which definition.
var sandboxRoutes = []routeRow{
	{"POST" + project + "/sandboxes", `{"workspace": "fix", "name": "box"}`, sandboxRunners, 404},
	{"GET" + project + "/sandboxes", "", sandboxSeers, 404},
	{"GET" + project + "/sandboxes/{sandbox}", "", sandboxSeers, 404},
	{"GET" + project + "/sandboxes/{sandbox}/logs", "", sandboxRunners, 404},
	{"POST" + project + "/sandboxes/{sandbox}/suspend", "", sandboxRunners, 404},
	{"POST" + project + "/sandboxes/{sandbox}/resume", "", sandboxRunners, 404},
	{"POST" + project + "/sandboxes/{sandbox}/publish", "", sandboxRunners, 404},
	{"DELETE" + project + "/sandboxes/{sandbox}", "", sandboxRunners, 404},
}
