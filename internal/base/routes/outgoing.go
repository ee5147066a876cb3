package routes

// Mirrors, and the credentials that they share.
var (
	PutMirror = Route{
		ID: "put-mirror", Method: "PUT", Path: project + "/mirrors/{mirror}", Needs: "admin",
		Summary: "Add a mirror, or change it",
		Details: "The remote is tried at once. If it is down or refuses the credential, the mirror is stored and its state says so.",
		Example: `{"url": "https://github.com/acme/app.git", "token": "TOKEN"}`,
	}
	ListMirrors = Route{
		ID: "list-mirrors", Method: "GET", Path: project + "/mirrors", Needs: "read",
		Summary: "List a project's mirrors",
	}
	GetMirror = Route{
		ID: "get-mirror", Method: "GET", Path: project + "/mirrors/{mirror}", Needs: "read",
		Summary: "Show a mirror",
	}
	SyncMirror = Route{
		ID: "sync-mirror", Method: "POST", Path: project + "/mirrors/{mirror}/sync", Needs: "admin", Status: 202,
		Summary: "Have a mirror try now",
		Details: "The try has ended when the mirror's triedSeq reaches the answer's seq.",
		Example: `{"force": true, "ref": "refs/heads/main"}`,
	}
	RemoveMirror = Route{
		ID: "remove-mirror", Method: "DELETE", Path: project + "/mirrors/{mirror}", Needs: "admin",
		Summary: "Remove a mirror",
		Details: "The remote keeps what it has.",
	}
	SetCredential = Route{
		ID: "set-credential", Method: "PUT", Path: org + "/credentials/{credential}", Needs: "org admin",
		Summary: "Add a credential that an organisation's mirrors share, or rotate it",
		Example: `{"match": "github.com/acme/", "token": "TOKEN"}`,
	}
	ListCredentials = Route{
		ID: "list-credentials", Method: "GET", Path: org + "/credentials", Needs: "org admin",
		Summary: "List an organisation's shared credentials",
	}
	RemoveCredential = Route{
		ID: "remove-credential", Method: "DELETE", Path: org + "/credentials/{credential}", Needs: "org admin",
		Summary: "Remove a shared credential that no mirror uses",
	}
)

const shownOnce = "A secret that the server made is shown again only to a repeat under the same Idempotency-Key."

// Webhooks.
var (
	AddWebhook = scoped(Route{
		ID: "add-%s-webhook", Method: "POST", Path: "/webhooks", Status: 201,
		Summary: "Add a webhook",
		Details: shownOnce,
		Example: `{"name": "search-index", "url": "https://example.com/hooks/gitshelf", "types": ["push"], "paths": ["memory/"]}`,
	})
	ListWebhooks = scoped(Route{
		ID: "list-%s-webhooks", Method: "GET", Path: "/webhooks",
		Summary: "List webhooks and how they fare",
	})
	UpdateWebhook = scoped(Route{
		ID: "update-%s-webhook", Method: "PATCH", Path: "/webhooks/{webhook}",
		Summary: "Change a webhook's URL or filters",
		Details: "An empty list ends that filter.",
		Example: `{"url": "https://example.com/hooks/gitshelf"}`,
	})
	RemoveWebhook = scoped(Route{
		ID: "remove-%s-webhook", Method: "DELETE", Path: "/webhooks/{webhook}",
		Summary: "Remove a webhook",
	})
	RotateWebhookSecret = scoped(Route{
		ID: "rotate-%s-webhook-secret", Method: "POST", Path: "/webhooks/{webhook}/rotate",
		Summary: "Replace a webhook's signing secret",
		Details: "The old one also signs for 24 hours. " + shownOnce,
		Example: `{}`,
	})
	ReplayWebhook = scoped(Route{
		ID: "replay-%s-webhook", Method: "POST", Path: "/webhooks/{webhook}/replay",
		Summary: "Deliver a project's events again",
		Example: `{"project": "acme/app", "from": 1}`,
	})
	ListWebhookDeliveries = scoped(Route{
		ID: "list-%s-webhook-deliveries", Method: "GET", Path: "/webhooks/{webhook}/deliveries",
		Summary: "List a webhook's latest attempts, newest first",
	})
)
