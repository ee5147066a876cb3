// Package routes spells each route of the REST API once, for the server, the
// client, the OpenAPI document and docs/routes.md.
package routes

import (
	"net/http"
	"strings"

	"github.com/gitshelf/gitshelf"
)

// Route is one operation of the API.
type Route struct {
	// ID names it in the OpenAPI document.
	ID     string
	Method string
	// Path follows wire.Prefix. Its parameters are in braces, and {path} spans slashes.
	Path string
	// Needs is the least that a caller needs, in the words of docs/routes.md.
	// It only describes: the service decides.
	Needs string
	// Status is that of success. Zero means 200, or 204 if there is no body.
	Status           int
	Summary, Details string
	// Example is a body that would do. A refusal of a malformed one shows it.
	Example string
}

// NoToken is what a route needs that anyone may call.
const NoToken = "no token"

const (
	project = "/projects/{org}/{name}"
	org     = "/orgs/{org}"
	person  = "/people/{person}"
)

// Scoped is one operation as an organisation has it, and as a project does.
type Scoped struct{ Org, Project Route }

// scoped takes a route whose path follows the scope's, and whose ID has %s for the scope's kind.
func scoped(r Route) Scoped {
	return Scoped{Org: r.under(org, "org", "org admin"), Project: r.under(project, "project", "admin")}
}

// Held is one operation on a person's personal tokens, and on an organisation's service tokens.
type Held struct{ Personal, Service Route }

// held is like scoped. The summary has %s too.
func held(r Route) Held {
	return Held{Personal: r.under(person, "personal", "self"), Service: r.under(org, "service", "org admin")}
}

func (r Route) under(path, kind, needs string) Route {
	r.ID = strings.Replace(r.ID, "%s", kind, 1)
	r.Summary = strings.Replace(r.Summary, "%s", kind, 1)
	r.Path, r.Needs = path+r.Path, needs
	return r
}

// OpenAPI is the route of the OpenAPI document, in json or yaml.
func OpenAPI(format string) Route {
	return Route{ID: "openapi-" + format, Method: "GET", Path: "/openapi." + format, Needs: NoToken, Summary: "Read the OpenAPI document"}
}

// The server as a whole.
var (
	LoginInfo = Route{
		ID: "login-info", Method: "GET", Path: "/login", Needs: NoToken,
		Summary: "Show how to sign in",
		Details: "The answer is empty without an identity provider.",
	}
	ConfirmEmail = Route{
		ID: "confirm-email", Method: "PUT", Path: "/login/email", Needs: "a JWT of the identity provider",
		Summary: "Have the identity provider say whether your address is verified",
		Details: "The server reads the provider's userinfo with the access token, which it does not keep, and answers as `/whoami` does.",
		Example: `{"accessToken": "ACCESS_TOKEN"}`,
	}
	Whoami = Route{
		ID: "whoami", Method: "GET", Path: "/whoami", Needs: "any token",
		Summary: "Show what the server makes of the token",
	}
	RotateSigningKey = Route{
		ID: "rotate-signing-key", Method: "POST", Path: "/signing-keys/rotate", Needs: "server admin",
		Summary: "Sign new tokens with a new key",
		Details: "Live tokens keep working.",
	}
	CreateCockpitLink = Route{
		ID: "create-cockpit-link", Method: "POST", Path: "/cockpit-links", Needs: "a person, or the admin token", Status: 201,
		Summary: "Get a link that signs a browser in to the cockpit",
		Details: "It works once, within 10 minutes, and is for a person or the admin token.",
	}
	Backup = Route{
		ID: "back-up", Method: "GET", Path: "/backup", Needs: "server admin",
		Summary: "Take a backup of the whole server",
		Details: "The answer starts once the journal has been copied. One that is shorter than its Content-Length is no backup.",
	}
	Sweep = Route{
		ID: "sweep", Method: "POST", Path: "/sweep", Needs: "server admin",
		Summary: "Remove unused blobs and expired deleted projects now",
		Details: "A repeat sweeps again.",
		Example: `{"dryRun": true}`,
	}
	Verify = Route{
		ID: "verify", Method: "POST", Path: "/verify", Needs: "server admin",
		Summary: "Rebuild projects from the journal, and check them",
		Details: "A repeat checks again.",
		Example: `{"project": "acme/app"}`,
	}
)

var statuses = map[gitshelf.Code]int{
	gitshelf.ErrInvalid:         http.StatusBadRequest,
	gitshelf.ErrUnauthenticated: http.StatusUnauthorized,
	gitshelf.ErrForbidden:       http.StatusForbidden,
	gitshelf.ErrNotFound:        http.StatusNotFound,
	gitshelf.ErrConflict:        http.StatusConflict,
	gitshelf.ErrTooLarge:        http.StatusRequestEntityTooLarge,
	gitshelf.ErrRefused:         http.StatusUnprocessableEntity,
	gitshelf.ErrRateLimited:     http.StatusTooManyRequests,
	gitshelf.ErrInternal:        http.StatusInternalServerError,
	gitshelf.ErrUnavailable:     http.StatusServiceUnavailable,
}

// StatusOf returns the HTTP status that carries code.
func StatusOf(code gitshelf.Code) int {
	if status, ok := statuses[code]; ok {
		return status
	}
	return http.StatusInternalServerError
}

// CodeOf classifies an HTTP error status that came without a code.
func CodeOf(status int) gitshelf.Code {
	for code, known := range statuses {
		if known == status {
			return code
		}
	}
	switch {
	case status == http.StatusBadGateway || status == http.StatusGatewayTimeout:
		return gitshelf.ErrUnavailable
	case status >= http.StatusInternalServerError:
		return gitshelf.ErrInternal
	}
	return gitshelf.ErrInvalid
}
