// Package bridge carries MCP between stdio and a project's endpoint. The protocol and
// most tools are the server's: the helper cannot link the SDK, which imports package net.
package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf/internal/sandbox/api"
)

// maxCalls bounds the git processes that run at once.
const maxCalls = 8

// JSON-RPC's codes.
const parseError, invalidRequest, methodNotFound, internalError = -32700, -32600, -32601, -32603

// message has the parts of a request that HTTP repeats in headers, and that a local tool takes.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		Meta      struct {
			Version string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	} `json:"params"`
}

type response struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  *result         `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type result struct {
	Content []content `json:"content"`
	IsError bool      `json:"isError"`
	Type    string    `json:"resultType,omitempty"`
}

type content struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// Serve answers each line of input until that ends, or ctx does. A failure to reach the
// server fails only that request, so an agent's session outlives an outage or a token.
func Serve(ctx context.Context, project api.Project, input io.Reader, output, notices io.Writer, local ...Tool) error {
	var writing sync.Mutex
	var calls errgroup.Group
	calls.SetLimit(maxCalls)
	ended := make(chan error, 1)
	go func() {
		for lines := bufio.NewReader(input); ; {
			line, err := lines.ReadBytes('\n')
			if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
				calls.Go(func() error {
					reply := answer(ctx, project, local, line, notices)
					if reply == nil {
						return nil
					}
					writing.Lock()
					defer writing.Unlock()
					_, err := output.Write(append(reply, '\n'))
					return err
				})
			}
			if errors.Is(err, io.EOF) {
				ended <- calls.Wait()
				return
			} else if err != nil {
				ended <- errors.Join(err, calls.Wait())
				return
			}
		}
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	}
}

// answer returns one line, or nil if none is due.
func answer(ctx context.Context, project api.Project, local []Tool, line []byte, notices io.Writer) []byte {
	var request message
	switch err := json.Unmarshal(line, &request); {
	case !json.Valid(line):
		return failure(nil, parseError, "the line is not JSON; send one JSON-RPC message on each line")
	case err != nil:
		return failure(request.ID, invalidRequest, "the line is no JSON-RPC request; send one on each line, and no batch")
	case request.ID == nil || request.Method == "":
		return nil // The server keeps no session, so a notification would tell it nothing.
	}
	if reply := callLocal(ctx, local, request); reply != nil {
		return reply
	}
	line, err := withCode(ctx, project, line, notices)
	if err != nil {
		return toolReply(request, "", err)
	}
	reply, err := post(ctx, project, request, line)
	if err == nil {
		return listLocal(local, request, reply)
	}
	fmt.Fprintln(notices, "gitshelf-sandbox:", err)
	return failure(request.ID, internalError, err.Error())
}

func failure(id json.RawMessage, code int, text string) []byte {
	line, _ := json.Marshal(response{JSONRPC: "2.0", ID: id, Error: &rpcError{code, text}}) // the id has been parsed
	return line
}

func post(ctx context.Context, project api.Project, request message, body []byte) ([]byte, error) {
	outgoing := api.Request{Method: "POST", Path: "/mcp", Body: bytes.NewReader(body), Size: int64(len(body))}
	// From the protocol of 2026-07-28 on, each request names its version, and HTTP needs these.
	if version := request.Params.Meta.Version; version != "" {
		outgoing.Header = [][2]string{{"Mcp-Protocol-Version", version}, {"Mcp-Method", request.Method}, {"Mcp-Name", request.Params.Name}}
	}
	reply, err := api.Call[json.RawMessage](ctx, project, outgoing)
	if other, ok := errors.AsType[*api.OtherAnswer](err); ok {
		// The SDK gives some JSON-RPC errors a status, and under older protocols it refuses a method in plain text.
		if json.Valid(other.Body) {
			reply, err = other.Body, nil
		} else if bytes.Contains(other.Body, []byte("unsupported")) {
			return failure(request.ID, methodNotFound, fmt.Sprintf("the server has no method %.100q", request.Method)), nil
		}
	}
	var line bytes.Buffer
	if err == nil {
		err = json.Compact(&line, reply)
	}
	return line.Bytes(), err
}

// CallTool returns a tool's text, or its refusal as an error.
func CallTool(ctx context.Context, project api.Project, name string, arguments map[string]any, notices io.Writer) (string, error) {
	request := map[string]any{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": map[string]any{"name": name, "arguments": arguments}}
	line, err := json.Marshal(request)
	if err == nil {
		line, err = withCode(ctx, project, line, notices)
	}
	if err != nil {
		return "", err
	}
	reply, err := api.Call[response](ctx, project, api.WithJSON(api.Request{Method: "POST", Path: "/mcp"}, json.RawMessage(line)))
	switch {
	case err != nil:
		return "", err
	case reply.Result == nil || len(reply.Result.Content) == 0:
		return "", fmt.Errorf("the server did not run %s: %s", name, cmp.Or(reply.Error, &rpcError{}).Message)
	case reply.Result.IsError:
		return "", errors.New(reply.Result.Content[0].Text)
	}
	return reply.Result.Content[0].Text, nil
}
