package routes

const (
	sandboxes = project + "/sandboxes"
	sandbox   = sandboxes + "/{sandbox}"

	runsSandboxes = "server admin, or a service that the definition names"
	seesSandboxes = "read as a person, or a service that the definition names"
)

// The sandboxes of a server that was started with --workspaces.
var (
	CreateSandbox = Route{
		ID: "create-sandbox", Method: "POST", Path: sandboxes, Needs: runsSandboxes, Status: 201,
		Summary: "Start a sandbox from a definition",
		Details: "The answer is 202 if it is still starting after wait.",
		Example: `{"workspace": "fix", "name": "fix-login", "inputs": {"repo": "https://github.com/acme/app.git"}}`,
	}
	ListSandboxes = Route{
		ID: "list-sandboxes", Method: "GET", Path: sandboxes, Needs: seesSandboxes,
		Summary: "List the sandboxes, by name",
	}
	GetSandbox = Route{
		ID: "get-sandbox", Method: "GET", Path: sandbox, Needs: seesSandboxes,
		Summary: "Show a sandbox",
	}
	SandboxLogs = Route{
		ID: "sandbox-logs", Method: "GET", Path: sandbox + "/logs", Needs: runsSandboxes,
		Summary: "Read or follow the output of a sandbox's command",
	}
	SuspendSandbox = Route{
		ID: "suspend-sandbox", Method: "POST", Path: sandbox + "/suspend", Needs: runsSandboxes,
		Summary: "Save a sandbox's work, and stop it",
	}
	ResumeSandbox = Route{
		ID: "resume-sandbox", Method: "POST", Path: sandbox + "/resume", Needs: runsSandboxes,
		Summary: "Start a sandbox again, with its saved work",
		Details: "The answer is 202 if it is still starting after wait.",
	}
	PublishSandbox = Route{
		ID: "publish-sandbox", Method: "POST", Path: sandbox + "/publish", Needs: runsSandboxes,
		Summary: "Publish a slot's branch",
		Example: `{"slot": "app"}`,
	}
	DeleteSandbox = Route{
		ID: "delete-sandbox", Method: "DELETE", Path: sandbox, Needs: runsSandboxes,
		Summary: "Remove a sandbox, and park what it never pushed to its shelf",
	}
)
