package workspace

import _ "embed"

//go:embed gitshelf.schema.json
var schema string

// Schema returns the JSON Schema of gitshelf.yaml, for editors. [Load] also
// checks what a schema cannot say, such as that a slot's input is declared.
func Schema() string { return schema }
