package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

type object = map[string]any

// step is a call that the stand-in makes. A tool of the shelf has a name in lower case.
type step struct {
	tool      string
	arguments object
}

// model stands in for the APIs of Anthropic, OpenAI and Google. It makes one call of
// its script in each answer, and then ends the turn.
type model struct {
	url    string
	script []step

	mu sync.Mutex
	// requests has the strings of each request, without their JSON escapes.
	requests []string
}

func startModel(t *testing.T, script ...step) *model {
	m := &model{script: script}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *model) seen() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var answer func(id string, next *step) []object
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages"):
		answer = anthropicEvents
	case strings.HasSuffix(path, "/responses"):
		answer = openAIEvents
	case strings.HasSuffix(path, ":streamGenerateContent"):
		answer = googleEvents
	}
	var request any
	if answer == nil || json.NewDecoder(r.Body).Decode(&request) != nil {
		http.NotFound(w, r)
		return
	}
	var text strings.Builder
	writeStrings(&text, request)
	m.mu.Lock()
	turn := len(m.requests)
	m.requests = append(m.requests, text.String())
	m.mu.Unlock()
	var next *step
	if turn < len(m.script) {
		next = &m.script[turn]
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range answer(fmt.Sprint("turn", turn), next) {
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", asJSON(event))
	}
}

func writeStrings(to io.Writer, value any) {
	switch value := value.(type) {
	case string:
		fmt.Fprintln(to, value)
	case []any:
		for _, item := range value {
			writeStrings(to, item)
		}
	case object:
		for _, member := range value {
			writeStrings(to, member)
		}
	}
}

func asJSON(value any) string { return string(expect.Must(json.Marshal(value))) }

func anthropicEvents(id string, next *step) []object {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."}, "end_turn"
	if next != nil {
		name := next.tool
		if name == strings.ToLower(name) {
			name = "mcp__gitshelf__" + name
		}
		block = object{"type": "tool_use", "id": id, "name": name, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": asJSON(next.arguments)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	return []object{
		{"type": "message_start", "message": object{"id": id, "type": "message", "role": "assistant", "model": "stand-in", "content": []any{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}

func openAIEvents(id string, next *step) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
	if next != nil {
		item = object{"type": "function_call", "call_id": id, "namespace": "mcp__gitshelf", "name": next.tool, "arguments": asJSON(next.arguments)}
	}
	return []object{{"type": "response.output_item.done", "item": item}, {"type": "response.completed", "response": object{"id": id}}}
}

func googleEvents(_ string, next *step) []object {
	part := object{"text": "Done."}
	if next != nil {
		part = object{"functionCall": object{"name": "mcp_gitshelf_" + next.tool, "args": next.arguments}}
	}
	return []object{{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}}}
}
