package access

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// Each kind of caller is a bit, so that a row can list those whom it lets in.
type callers uint32

const (
	nobody callers = 1 << iota
	wrongToken
	removedPerson
	demandReader
	demandWriter
	demandElsewhere
	stranger
	unverifiedEmail
	projectReader
	projectWriter
	projectAdmin
	orgReader
	groupWriter
	orgAdmin
	adminElsewhere
	service
	serviceElsewhere
	owner // the person whom the rows of /people/{person} name
	adminPerson
	adminByGroup
	adminToken

	everyone       = adminToken<<1 - 1
	unknown        = nobody | wrongToken | removedPerson
	anyToken       = everyone &^ unknown
	serverAdmins   = adminToken | adminPerson | adminByGroup
	selfAndAdmins  = serverAdmins | owner
	orgAdmins      = serverAdmins | orgAdmin
	projectAdmins  = orgAdmins | projectAdmin
	demandManagers = projectAdmins | service
	writers        = demandManagers | demandWriter | projectWriter | groupWriter
	readers        = writers | demandReader | projectReader | orgReader
)

const (
	api     = " /api/v1"
	project = api + "/projects/{org}/{name}"
	org     = api + "/orgs/{org}"
	person  = api + "/people/{person}"
	git     = " /{org}/{name}.git/"
	lfs     = git + "info/lfs/"

	largeFile = "the bytes of a large file"
	groupBody = `{"group": "UNIQUE", "access": "read"}`
)

var (
	oid    = fmt.Sprintf("%x", sha256.Sum256([]byte(largeFile)))
	object = fmt.Sprintf(`{"oid": %q, "size": %d}`, oid, len(largeFile))
)

// Those whom a row does not let in get 401 if they are unknown, and otherwise 403.
type routeRow struct {
	route, body string
	allowed     callers
	status      int
}

// routes has every route.
var routes = slices.Concat(shelfRoutes, attentionRoutes, mirrorRoutes, webhookRoutes,
	backupRoutes, upkeepRoutes, purgeRoutes, searchRoutes, sessionRoutes, saveRoutes, sandboxRoutes, mcpRoutes, orgShelfRoutes, namespaceRoutes)

var shelfRoutes = []routeRow{
	{"GET" + api + "/openapi.json", "", everyone, 200},
	{"GET" + api + "/openapi.yaml", "", everyone, 200},
	{"GET" + api + "/login", "", everyone, 200},
	{"GET" + api + "/whoami", "", anyToken, 200},
	{"GET" + api + "/audit", "", serverAdmins, 200},
	{"POST" + api + "/signing-keys/rotate", "", serverAdmins, 200},

	{"POST" + api + "/people", `{"name": "New", "email": "UNIQUE@example.com"}`, serverAdmins, 201},
	{"GET" + api + "/people", "", serverAdmins, 200},
	{"GET" + person, "", selfAndAdmins, 200},
	{"PATCH" + person, `{"admin": false}`, serverAdmins, 200},
	{"DELETE" + person, "", serverAdmins, 204},
	{"GET" + person + "/service-tokens", "", serverAdmins, 200},
	{"POST" + person + "/restore", "", serverAdmins, 200},
	{"POST" + person + "/tokens", `{"ttl": "1d"}`, selfAndAdmins, 201},
	{"GET" + person + "/tokens", "", selfAndAdmins, 200},
	{"DELETE" + person + "/tokens/{id}", "", selfAndAdmins, 204},
	{"POST" + person + "/keys", `{"key": "PUBLIC-KEY"}`, selfAndAdmins, 201},
	{"GET" + person + "/keys", "", selfAndAdmins, 200},
	{"DELETE" + person + "/keys/{id}", "", selfAndAdmins, 204},

	{"POST" + org + "/tokens", "", orgAdmins, 201},
	{"GET" + org + "/tokens", "", orgAdmins, 200},
	{"DELETE" + org + "/tokens/{id}", "", orgAdmins, 204},
	{"GET" + org + "/members", "", orgAdmins, 200},
	{"PUT" + org + "/members", groupBody, orgAdmins, 200},
	{"DELETE" + org + "/members?group=spare", "", orgAdmins, 204},

	{"GET" + api + "/projects", "", anyToken, 200},
	{"POST" + api + "/projects", `{"name": "acme/UNIQUE"}`, orgAdmins | service, 201},
	{"GET" + project, "", readers, 200},
	{"PATCH" + project, `{"authors": "flag"}`, projectAdmins, 200},
	{"DELETE" + project, "", projectAdmins, 204},
	{"POST" + project + "/undelete", "", orgAdmins, 200},
	{"GET" + project + "/members", "", projectAdmins, 200},
	{"PUT" + project + "/members", groupBody, projectAdmins, 200},
	{"DELETE" + project + "/members?group=spare", "", projectAdmins, 204},
	{"POST" + project + "/tokens", `{"demand": "new", "access": "read"}`, demandManagers, 201},
	{"GET" + project + "/tokens", "", demandManagers, 200},
	{"DELETE" + project + "/tokens/{id}", "", demandManagers, 204},
	{"GET" + project + "/demands", "", readers, 200},
	{"GET" + project + "/demands/{id}", "", readers, 200},
	{"PATCH" + project + "/tokens/{id}", `{"ttl": "1m"}`, demandManagers, 200},
	{"POST" + project + "/sandbox-events", `{"name": "a", "state": "ready", "demand": "work"}`, demandManagers, 201},
	{"POST" + project + "/outcomes", `{"sandbox": "a", "demand": "someone-elses", "exitStatus": 0}`, demandManagers, 201},
	{"POST" + project + "/demands/{id}/close", "", demandManagers, 200},
	{"GET" + project + "/events", "", readers, 200},
	{"GET" + project + "/attention", "", readers, 200},
	{"GET" + project + "/refs", "", readers, 200},
	{"GET" + project + "/files/{path}", "", readers, 200},
	{"GET" + project + "/tree", "", readers, 200},
	{"GET" + project + "/commits", "", readers, 200},
	{"GET" + project + "/diff", "", readers, 200},
	{"POST" + project + "/commits", `{"message": "Note", "files": [{"path": "memory/a.md", "content": "UNIQUE"}]}`, writers, 201},

	{"GET" + git + "info/refs?service=git-upload-pack", "", readers, 200},
	{"GET" + git + "info/refs?service=git-receive-pack", "", writers, 200},
	// One flush alone is git's probe, which needs no credential.
	{"POST" + git + "git-upload-pack", "00000000", readers, 200},
	{"POST" + git + "git-receive-pack", "00000000", writers, 200},

	{"PUT" + lfs + "objects/{oid}/{size}", largeFile, writers, 200},
	{"POST" + lfs + "objects/verify", object, writers, 200},
	{"GET" + lfs + "objects/{oid}/{size}", "", readers, 200},
	{"HEAD" + lfs + "objects/{oid}/{size}", "", readers, 200},
	{"POST" + lfs + "objects/batch", `{"operation": "download", "objects": [` + object + `]}`, readers, 200},
	{"POST" + lfs + "objects/batch", `{"operation": "upload", "objects": [` + object + `]}`, writers, 200},
	{"GET" + lfs + "locks", "", readers, 200},
	{"POST" + lfs + "locks", "{}", readers, 422},
	{"POST" + lfs + "locks/verify", "{}", readers, 404},
	{"POST" + lfs + "locks/{id}/unlock", "{}", readers, 422},
}
