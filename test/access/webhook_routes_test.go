package access

import (
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

var webhookRoutes = slices.Concat(webhookRoutesOf(org, orgAdmins), webhookRoutesOf(project, projectAdmins))

func webhookRoutesOf(scope string, admins callers) []routeRow {
	all, one := scope+"/webhooks", scope+"/webhooks/{webhook}"
	return []routeRow{
		{"POST" + all, `{"name": "UNIQUE", "url": "RECEIVER", "types": ["token.never"]}`, admins, 201},
		{"GET" + all, "", admins, 200},
		{"PATCH" + one, `{"paths": ["memory/"]}`, admins, 200},
		{"POST" + one + "/rotate", "", admins, 200},
		{"POST" + one + "/replay", `{"project": "acme/app", "from": 1}`, admins, 200},
		{"GET" + one + "/deliveries", "", admins, 200},
		{"DELETE" + one, "", admins, 204},
	}
}

// fillWebhook keeps a webhook that wants no event that there is. Its URL is the server's own.
func (w world) fillWebhook(route string) []string {
	if !strings.Contains(route, "/webhooks") {
		return nil
	}
	scope, receiver := app, w.URL+"/healthz"
	if strings.Contains(route, org) {
		scope = "acme"
	}
	if !slices.ContainsFunc(expect.Must(w.API.ListWebhooks(w.t.Context(), scope)), func(s gitshelf.WebhookStatus) bool { return s.Name == "hook" }) {
		expect.Must(w.API.AddWebhook(w.t.Context(), scope, gitshelf.WebhookRequest{Name: "hook", URL: receiver, Types: []string{"token.never"}}))
	}
	return []string{"{webhook}", "hook", "RECEIVER", receiver}
}
