package access

// A tool's refusal is a result, so the tests of package mcp cover who may write.
var mcpRoutes = []routeRow{
	{"POST" + project + "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`, readers, 200},
}
