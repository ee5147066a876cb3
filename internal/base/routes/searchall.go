package routes

// SearchAll is a search that names no project.
var SearchAll = Route{
	ID: "search-all", Method: "GET", Path: "/search", Needs: "any token",
	Summary: "Search all the shelves that the token may read",
	Details: "The answer has the best hits of each shelf. offset and limit count shelves.",
}
