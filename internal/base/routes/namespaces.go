package routes

// The namespaces of the trusted cluster that act for an organisation.
var (
	AddNamespace = Route{
		ID: "add-namespace", Method: "PUT", Path: org + "/namespaces/{namespace}", Needs: "org admin",
		Summary: "Let a Kubernetes namespace act for the organisation",
		Details: "Whoever can create a Sandbox there can then open any of its projects.",
	}
	ListNamespaces = Route{
		ID: "list-namespaces", Method: "GET", Path: org + "/namespaces", Needs: "org admin",
		Summary: "List the namespaces that act for the organisation",
	}
	RemoveNamespace = Route{
		ID: "remove-namespace", Method: "DELETE", Path: org + "/namespaces/{namespace}", Needs: "org admin",
		Summary: "Stop a namespace from acting for the organisation",
		Details: "The grants that it made, and those of its pods, end.",
	}
)
