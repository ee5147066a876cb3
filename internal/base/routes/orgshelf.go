package routes

// An organisation's shelf.
var (
	SetOrgShelf = Route{
		ID: "set-org-shelf", Method: "PUT", Path: org + "/shelf", Needs: "org admin",
		Summary: "Name the shelf whose rules all the organisation's shelves get",
		Details: "The answer says who will be able to read them. They land afterwards.",
		Example: `{"project": "acme/handbook"}`,
	}
	GetOrgShelf = Route{
		ID: "get-org-shelf", Method: "GET", Path: org + "/shelf", Needs: "org admin",
		Summary: "Show an organisation's shelf, and how far its rules have got",
	}
	RemoveOrgShelf = Route{
		ID: "remove-org-shelf", Method: "DELETE", Path: org + "/shelf", Needs: "org admin",
		Summary: "Take an organisation's rules out of its shelves",
		Details: "The shelf that was named stays as it is.",
	}
)
