package bridge

import (
	"context"
	"encoding/json"
	"slices"
)

// Tool is one that the helper answers itself, as the server has no part in it.
type Tool struct {
	Name, Description string
	ReadOnly          bool
	Parameters        []Parameter
	Call              func(ctx context.Context, arguments json.RawMessage) (string, error)
}

// Parameter is a string that a Tool takes.
type Parameter struct {
	Name        string   `json:"-"`
	Required    bool     `json:"-"`
	Description string   `json:"description"`
	Choices     []string `json:"enum,omitempty"`
}

// declaration is the tool as tools/list has it.
func (t Tool) declaration() json.RawMessage {
	type property struct {
		Type string `json:"type"`
		Parameter
	}
	var declared struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Schema      struct {
			Type       string              `json:"type"`
			Properties map[string]property `json:"properties"`
			Required   []string            `json:"required,omitempty"`
			Others     bool                `json:"additionalProperties"`
		} `json:"inputSchema"`
		Annotations struct {
			ReadOnly    bool `json:"readOnlyHint"`
			Destructive bool `json:"destructiveHint"`
		} `json:"annotations"`
	}
	declared.Name, declared.Description, declared.Annotations.ReadOnly = t.Name, t.Description, t.ReadOnly
	declared.Schema.Type, declared.Schema.Properties = "object", map[string]property{}
	for _, p := range t.Parameters {
		declared.Schema.Properties[p.Name] = property{"string", p}
		if p.Required {
			declared.Schema.Required = append(declared.Schema.Required, p.Name)
		}
	}
	text, _ := json.Marshal(declared) // plain data cannot fail
	return text
}

// callLocal returns nil unless the request calls one of the tools. A refusal is
// the tool's result, so that the model reads the fix.
func callLocal(ctx context.Context, tools []Tool, request message) []byte {
	at := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == request.Params.Name })
	if request.Method != "tools/call" || at < 0 {
		return nil
	}
	text, err := tools[at].Call(ctx, request.Params.Arguments)
	return toolReply(request, text, err)
}

func toolReply(request message, text string, err error) []byte {
	if err != nil {
		text = err.Error()
	}
	answer := &result{Content: []content{{"text", text}}, IsError: err != nil}
	if request.Params.Meta.Version != "" {
		answer.Type = "complete"
	}
	line, _ := json.Marshal(response{JSONRPC: "2.0", ID: request.ID, Result: answer}) // the id has been parsed
	return line
}

// listLocal adds the tools to the server's answer to tools/list, and leaves any other as it is.
func listLocal(tools []Tool, request message, reply []byte) []byte {
	var whole, listing map[string]json.RawMessage
	var listed []json.RawMessage
	if len(tools) == 0 || request.Method != "tools/list" || json.Unmarshal(reply, &whole) != nil ||
		json.Unmarshal(whole["result"], &listing) != nil || json.Unmarshal(listing["tools"], &listed) != nil || listing["nextCursor"] != nil {
		return reply
	}
	for _, tool := range tools {
		listed = append(listed, tool.declaration())
	}
	// All of it has been parsed, so none of these fails.
	listing["tools"], _ = json.Marshal(listed)
	whole["result"], _ = json.Marshal(listing)
	reply, _ = json.Marshal(whole)
	return reply
}
