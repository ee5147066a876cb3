package routes

// Saved work.
var (
	ListSaves = Route{
		ID: "list-saves", Method: "GET", Path: project + "/saves", Needs: "admin, service, its demand",
		Summary: "List the work that sandboxes have saved",
	}
	ReadSave = Route{
		ID: "read-save", Method: "GET", Path: project + "/saves/{id}", Needs: "admin, service, its demand",
		Summary: "Download a save",
		Details: "gitshelf workspace recover makes branches of it.",
	}
	PutSave = Route{
		ID: "put-save", Method: "PUT", Path: project + "/saves/{id}", Needs: "its sandbox",
		Summary: "Save a sandbox's work",
		Details: "This is for gitshelf-sandbox. It makes no event.",
	}
	DeleteSave = Route{
		ID: "delete-save", Method: "DELETE", Path: project + "/saves/{id}", Needs: "admin, service",
		Summary: "Give a save up",
	}
)
