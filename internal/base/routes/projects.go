package routes

// Projects.
var (
	CreateProject = Route{
		ID: "create-project", Method: "POST", Path: "/projects", Needs: "org admin, service", Status: 201,
		Summary: "Create a project",
		Example: `{"name": "acme/app", "kind": "shelf"}`,
	}
	ListProjects = Route{
		ID: "list-projects", Method: "GET", Path: "/projects", Needs: "any token",
		Summary: "List the projects that the token may see",
	}
	GetProject = Route{
		ID: "get-project", Method: "GET", Path: project, Needs: "read",
		Summary: "Show a project",
	}
	UpdateProject = Route{
		ID: "update-project", Method: "PATCH", Path: project, Needs: "admin",
		Summary: "Change a project's settings",
		Example: `{"authors": "flag"}`,
	}
	DeleteProject = Route{
		ID: "delete-project", Method: "DELETE", Path: project, Needs: "admin",
		Summary: "Delete a project",
		Details: "It can be restored for 7 days.",
	}
	UndeleteProject = Route{
		ID: "undelete-project", Method: "POST", Path: project + "/undelete", Needs: "org admin",
		Summary: "Restore a deleted project",
		Example: `{"as": "acme/old-app"}`,
	}
	GetUsage = Route{
		ID: "get-usage", Method: "GET", Path: project + "/usage", Needs: "read",
		Summary: "Show what a project stores, and its quota",
	}
	SetQuota = Route{
		ID: "set-quota", Method: "PUT", Path: project + "/quota", Needs: "server admin",
		Summary: "Set a project's quota",
		Details: "The quota is in bytes. -1 is no limit, and 0 the server's default.",
		Example: `{"quota": 1073741824}`,
	}
	PurgeProject = Route{
		ID: "purge-project", Method: "POST", Path: project + "/purges", Needs: "admin",
		Summary: "Erase files or blobs from a project's whole history",
		Details: "confirm is the project's name.",
	}
	ListPurges = Route{
		ID: "list-purges", Method: "GET", Path: project + "/purges", Needs: "admin",
		Summary: "List a project's purges",
	}
)

// Demands and their tokens.
var (
	CreateToken = Route{
		ID: "create-token", Method: "POST", Path: project + "/tokens", Needs: "admin, service", Status: 201,
		Summary: "Mint a token for one demand",
		Example: `{"demand": "fix-login", "access": "write", "ttl": "15m", "person": {"name": "Your Name", "email": "you@example.com"}}`,
	}
	ListTokens = Route{
		ID: "list-tokens", Method: "GET", Path: project + "/tokens", Needs: "admin, service",
		Summary: "List tokens, without their secrets",
		Details: "Only the live ones, unless all is true.",
	}
	RenewToken = Route{
		ID: "renew-token", Method: "PATCH", Path: project + "/tokens/{id}", Needs: "admin, service",
		Summary: "Extend a token, and get a new secret for it",
		Example: `{"ttl": "1h"}`,
	}
	RevokeToken = Route{
		ID: "revoke-token", Method: "DELETE", Path: project + "/tokens/{id}", Needs: "admin, service",
		Summary: "Revoke a token",
	}
	ListDemands = Route{
		ID: "list-demands", Method: "GET", Path: project + "/demands", Needs: "read",
		Summary: "List demands",
	}
	GetDemand = Route{
		ID: "get-demand", Method: "GET", Path: project + "/demands/{id}", Needs: "read",
		Summary: "Show a demand with its pushes and lessons",
	}
	CloseDemand = Route{
		ID: "close-demand", Method: "POST", Path: project + "/demands/{id}/close", Needs: "admin, service",
		Summary: "Close a demand and revoke all its tokens",
	}
	RevertDemand = Route{
		ID: "revert-demand", Method: "POST", Path: project + "/demands/{id}/revert", Needs: "write, not a demand token",
		Summary: "Undo all that a demand landed, in one commit",
	}
	ReportSandbox = Route{
		ID: "report-sandbox", Method: "POST", Path: project + "/sandbox-events", Needs: "admin, service", Status: 201,
		Summary: "Record that a sandbox is ready, or has failed or gone",
		Example: `{"name": "fix-1", "state": "ready", "demand": "fix-login"}`,
	}
	ReportOutcome = Route{
		ID: "report-outcome", Method: "POST", Path: project + "/outcomes", Needs: "admin, service, the demand's token", Status: 201,
		Summary: "Record a published branch, a pull request or a command's exit",
		Example: `{"sandbox": "fix-1", "demand": "fix-login", "exitStatus": 0}`,
	}
)

// Events and attention items.
var (
	ListEvents = Route{
		ID: "list-events", Method: "GET", Path: project + "/events", Needs: "read",
		Summary: "Read events, as a page or as a live stream",
		Details: "Under `Accept: text/event-stream` each event is sent as `id: ID` and `data: EVENT`. " +
			"The id is SEQ, and SEQ-EPOCH after a restore. " +
			"A refusal in mid-stream is `event: error` and `data: PROBLEM`, and ends it. " +
			"After any other end, reconnect with `Last-Event-ID`.",
	}
	ListAttention = Route{
		ID: "list-attention", Method: "GET", Path: project + "/attention", Needs: "read",
		Summary: "List what a person may have to look at",
	}
	RaiseAttention = Route{
		ID: "raise-attention", Method: "POST", Path: project + "/attention", Needs: "write", Status: 201,
		Summary: "Leave a note for a person",
	}
	GetAttention = Route{
		ID: "get-attention", Method: "GET", Path: project + "/attention/{id}", Needs: "read",
		Summary: "Show an item, and both sides of a conflict or a proposal",
	}
	ResolveAttention = Route{
		ID: "resolve-attention", Method: "POST", Path: project + "/attention/{id}/resolve", Needs: "write, not a demand token",
		Summary: "Resolve or dismiss an item",
	}
	ApproveProposal = Route{
		ID: "approve-proposal", Method: "POST", Path: project + "/attention/{id}/approve", Needs: "write, not a demand token",
		Summary: "Land a proposal, as it was shown or with edits",
	}
	RejectProposal = Route{
		ID: "reject-proposal", Method: "POST", Path: project + "/attention/{id}/reject", Needs: "write, not a demand token",
		Summary: "Turn a proposal down, with a reason",
	}
)

// Content.
var (
	ListRefs = Route{
		ID: "list-refs", Method: "GET", Path: project + "/refs", Needs: "read",
		Summary: "List branches and tags",
	}
	ReadFile = Route{
		ID: "read-file", Method: "GET", Path: project + "/files/{path}", Needs: "read",
		Summary: "Read a file",
	}
	ListFiles = Route{
		ID: "list-files", Method: "GET", Path: project + "/tree", Needs: "read",
		Summary: "List a folder",
	}
	Diff = Route{
		ID: "diff", Method: "GET", Path: project + "/diff", Needs: "read",
		Summary: "Compare two commits",
	}
	ListCommits = Route{
		ID: "list-commits", Method: "GET", Path: project + "/commits", Needs: "read",
		Summary: "Read history, newest first",
	}
	Commit = Route{
		ID: "commit", Method: "POST", Path: project + "/commits", Needs: "write", Status: 201,
		Summary: "Commit files without a clone",
		Details: "The answer is the push event.",
	}
	Search = Route{
		ID: "search", Method: "GET", Path: project + "/search", Needs: "read",
		Summary: "Search a shelf's text",
	}
	GetBrief = Route{
		ID: "get-brief", Method: "GET", Path: project + "/demands/{id}/brief", Needs: "read",
		Summary: "Assemble what a demand starts with",
	}
	BriefForCheckout = Route{
		ID: "brief-for-checkout", Method: "POST", Path: project + "/demands/{id}/brief", Needs: "read",
		Summary: "Assemble a brief whose lessons are judged by the caller's code",
		Example: `{"query": "cookies", "checkout": {"states": {"SOURCE-ID": "changed"}}}`,
	}
	ListSources = Route{
		ID: "list-sources", Method: "GET", Path: project + "/sources", Needs: "read",
		Summary: "List the code that lessons cite",
	}
	ReportSources = Route{
		ID: "report-sources", Method: "PATCH", Path: project + "/sources", Needs: "write",
		Summary: "Report which cited code has changed on its default branch",
		Example: `{"checks": [{"id": "SOURCE-ID", "state": "changed", "asOf": "2030-01-02T15:04:05Z"}]}`,
	}
)
