package routes

// MCP is the Model Context Protocol's endpoint.
var MCP = Route{
	ID: "mcp", Method: "POST", Path: project + "/mcp", Needs: "read; write for its tools that write",
	Summary: "Send one message of the Model Context Protocol",
	Details: "The transport is streamable HTTP, with no session.",
	Example: `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`,
}
