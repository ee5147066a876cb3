package loading

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/tailscale/hujson"
)

// setting is one entry of ours in a file of an agent's settings. The rest of
// that file, comments included, stays as it is.
type setting interface {
	apply() error
	remove() error
}

// isOurServer tells our registration from one that the user made under the same name, which stands.
func isOurServer(entry any) bool { return strings.Contains(asJSON(entry), `"mcp","--`+ShelfFlag+`"`) }

// isOursToSet keeps what the user has added to our registration or changed in it, such as a switch that turns it off.
func isOursToSet(key string, old, wanted any) bool {
	return old == nil || (key == "command" || key == "args") && asJSON(old) != asJSON(wanted)
}

// jsonServer is the member gitshelf of an object at the top of a file.
type jsonServer struct {
	file, parent string
	value        any
}

func (j jsonServer) apply() error {
	return editJSON(j.file, func(d jsonDocument) error {
		present := d.get(j.parent, serverName)
		if present == nil {
			return d.add(j.value, j.parent, serverName)
		}
		if !isOurServer(present) {
			return nil
		}
		var wanted map[string]any
		_ = json.Unmarshal([]byte(asJSON(j.value)), &wanted) // it was just encoded
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if old := d.get(j.parent, serverName, key); isOursToSet(key, old, wanted[key]) {
				if err := d.add(wanted[key], j.parent, serverName, key); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (j jsonServer) remove() error {
	return editJSON(j.file, func(d jsonDocument) error {
		if !isOurServer(d.get(j.parent, serverName)) {
			return nil
		}
		return d.drop(j.parent, serverName)
	})
}

// jsonItem is a string in an array. Unless it is wanted, it is only ever removed with all the rest.
type jsonItem struct {
	file   string
	array  []string
	item   string
	wanted bool
}

func (j jsonItem) apply() error {
	if !j.wanted {
		return nil
	}
	return editJSON(j.file, func(d jsonDocument) error {
		switch items, isArray := d.get(j.array...).([]any); {
		case d.get(j.array...) == nil:
			return d.add([]string{j.item}, j.array...)
		case !isArray:
			return fmt.Errorf("%s is no array", strings.Join(j.array, "."))
		case slices.Contains(items, any(j.item)):
			return nil
		}
		return d.patch("add", j.item, append(slices.Clone(j.array), "-"))
	})
}

func (j jsonItem) remove() error {
	return editJSON(j.file, func(d jsonDocument) error {
		items, _ := d.get(j.array...).([]any)
		if at := slices.Index(items, any(j.item)); at >= 0 {
			return d.drop(append(slices.Clone(j.array), fmt.Sprint(at))...)
		}
		return nil
	})
}

// jsonDocument may have comments and trailing commas. Its keys here need no escaping.
type jsonDocument struct{ *hujson.Value }

func editJSON(path string, edit func(jsonDocument) error) error {
	const empty = "{}\n"
	return editShared(path, func(text string) (string, error) {
		source := text
		if strings.TrimSpace(text) == "" {
			source = empty
		}
		// A comment on the last line needs its line's end.
		value, err := hujson.Parse([]byte(strings.TrimSuffix(source, "\n") + "\n"))
		if err != nil {
			// The rest of the library's message may quote the file, which may hold a key.
			return "", fmt.Errorf("it is not JSON at %s", cmp.Or(position.FindString(err.Error()), "some place"))
		}
		before, wasStandard := value.String(), value.IsStandard()
		if err := edit(jsonDocument{&value}); err != nil || value.String() == before {
			return text, err
		}
		if source == empty {
			value.Format()
		}
		if wasStandard {
			value.Standardize()
		}
		if strings.Join(strings.Fields(value.String()), "") == "{}" {
			return "", nil
		}
		return value.String(), nil
	})
}

var position = regexp.MustCompile(`line \d+(, column \d+)?`)

func pointer(keys []string) string {
	return strings.TrimSuffix("/"+strings.Join(keys, "/"), "/")
}

// get returns nil for what is absent.
func (d jsonDocument) get(keys ...string) (value any) {
	if found := d.Find(pointer(keys)); found != nil {
		plain := found.Clone()
		plain.Standardize()
		_ = json.Unmarshal(plain.Pack(), &value) // it has been parsed
	}
	return value
}

// add sets a member, and makes the objects above it.
func (d jsonDocument) add(value any, keys ...string) error {
	above, last := keys[:len(keys)-1], keys[len(keys)-1]
	switch d.get(above...).(type) {
	case map[string]any:
		return d.patch("add", value, keys)
	case nil:
		if len(above) > 0 {
			return d.add(map[string]any{last: value}, above...)
		}
	}
	return fmt.Errorf("%s is no object", cmp.Or(strings.Join(above, "."), "its top"))
}

// drop removes a member or an item, and then whatever that leaves empty.
func (d jsonDocument) drop(keys ...string) error {
	if err := d.patch("remove", nil, keys); err != nil {
		return err
	}
	above := keys[:len(keys)-1]
	if left := asJSON(d.get(above...)); len(above) > 0 && (left == "{}" || left == "[]") && d.Find(pointer(above)).IsStandard() {
		return d.drop(above...)
	}
	return nil
}

func (d jsonDocument) patch(operation string, value any, keys []string) error {
	return d.Patch([]byte(asJSON([]map[string]any{{"op": operation, "path": pointer(keys), "value": value}})))
}

// tomlServer is Codex's table for the server. It has no marks around it, since Codex
// adds tables of its own above a file's last comment.
type tomlServer struct {
	file  string
	value codexServer
}

const tomlHeader = "[mcp_servers." + serverName + "]"

func (t tomlServer) apply() error {
	body, err := toml.Marshal(t.value)
	if err != nil {
		return err
	}
	var wanted map[string]any
	if err := toml.Unmarshal(body, &wanted); err != nil {
		return err
	}
	return t.edit(func(text string, ours map[string]any) string {
		// Each key is on one line of its own.
		fresh := map[string]string{}
		for line := range strings.Lines(string(body)) {
			if key := keyOf(line); isOursToSet(key, ours[key], wanted[key]) {
				fresh[key] = line
			}
		}
		return setInTable(text, fresh)
	})
}

func (t tomlServer) remove() error {
	return t.edit(func(text string, _ map[string]any) string { return withoutTable(text) })
}

func (t tomlServer) edit(change func(text string, ours map[string]any) string) error {
	return editShared(t.file, func(text string) (string, error) {
		ours, others, err := splitTOML(text)
		if err != nil || ours != nil && !isOurServer(ours) {
			return text, err
		}
		table, _ := ours.(map[string]any)
		edited := change(text, table)
		// The edit goes by lines, so a parser checks that it changed nothing else.
		if _, kept, err := splitTOML(edited); err != nil || !reflect.DeepEqual(kept, others) {
			return "", errors.New("its MCP servers are not each written as a table [mcp_servers.NAME], with a line for each key")
		}
		return edited, nil
	})
}

// splitTOML parses a config, and takes our server out of it.
func splitTOML(text string) (ours any, others map[string]any, _ error) {
	others = map[string]any{}
	if _, err := toml.Decode(text, &others); err != nil {
		return nil, nil, fmt.Errorf("it is not TOML at %s", cmp.Or(position.FindString(err.Error()), "some place"))
	}
	servers, _ := others["mcp_servers"].(map[string]any)
	ours = servers[serverName]
	delete(servers, serverName)
	if len(servers) == 0 {
		delete(others, "mcp_servers")
	}
	return ours, others, nil
}

func keyOf(line string) string {
	key, _, _ := strings.Cut(line, "=")
	return strings.TrimSpace(key)
}

// setInTable puts lines, by their keys, at the top of our table in place of any with those keys. It makes the table at the end.
func setInTable(text string, lines map[string]string) string {
	if len(lines) == 0 {
		return text
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if !slices.ContainsFunc(strings.Split(text, "\n"), isOurHeader) {
		text += tomlHeader + "\n"
	}
	var edited strings.Builder
	inside := false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "[") {
			inside = isOurHeader(line)
		}
		if !inside || lines[keyOf(line)] == "" {
			edited.WriteString(line)
		}
		if isOurHeader(line) {
			for _, key := range slices.Sorted(maps.Keys(lines)) {
				edited.WriteString(lines[key])
			}
		}
	}
	return edited.String()
}

func isOurHeader(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), tomlHeader) }

// withoutTable also drops the tables under ours, which hold the user's approvals of its tools.
func withoutTable(text string) string {
	var edited strings.Builder
	inside := false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "[") {
			inside = isOurHeader(line) || strings.HasPrefix(trimmed, strings.TrimSuffix(tomlHeader, "]")+".")
		}
		if !inside || trimmed == "" || strings.HasPrefix(trimmed, "#") {
			edited.WriteString(line)
		}
	}
	return edited.String()
}
