package workspace

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

// badConfig is refused at its last line.
type badConfig struct{ text, want string }

func inDefinition(lines, want string) badConfig {
	return badConfig{"workspaces:\n  w:\n    " + strings.ReplaceAll(lines, "\n", "\n    "), want}
}

func inEntry(lines, want string) badConfig {
	return badConfig{"git:\n  credentials:\n    - match: a.example\n      " + strings.ReplaceAll(lines, "\n", "\n      "), want}
}

// badShapes are refused by the schema too.
var badShapes = []badConfig{
	{"executor: local\nworkspace: {}", "did you mean workspaces?"},
	{"executor: dokcer", "did you mean docker?"},
	{"executor:", "has no value"},
	{"project: app", "ORG/NAME"},
	{"- a", "must be a mapping"},
	{"cache:\n  interval: 300", "with its unit"},
	{"git:\n  credentials: {match: a.example}", "must be a list"},
	{"git:\n  credentials:\n    - token: A", "no match"},
	{"workspaces:\n  9w: {}", "start it with a letter"},
	inEntry("sshkey: a", "did you mean sshKey?"),
	inEntry("token: $TOKEN", "name of a variable"),
	inEntry("token: A\nbasicAuth: b", "keep one"),
	inEntry("sshKey: ~/.ssh/id_ed25519", "name of a Secret"),
	inEntry("push: {}", "one of token"),
	inEntry("push: {token: A, githubApp: b}", "keep one"),
	inEntry("api: http://a.example/api/v4", "not the https URL"),
	inDefinition("repos: {a: 'https://a.example/a'}\npushes: {a: {pullRequest: {drafts: true}}}", "did you mean draft?"),
	inEntry("username: me", "only with token"),
	inEntry("token: A\nusername: 'a:b'", "colon"),
	inEntry("sign: {sshKey: a}", "a name and an email"),
	inEntry("sign: {name: A, email: a@example.com}", "exactly one"),
	inEntry("sign: {sshKey: a, gpgKey: b, name: A, email: a@example.com}", "exactly one"),
	inEntry("committer: {name: A}", "a name and an email"),
	inDefinition("imgae: a", "did you mean image?"),
	inDefinition("repos: {}", "leave repos out"),
	inDefinition("repos:", "leave repos out"),
	inDefinition("repos: https://a.example/b", "open, or a mapping"),
	inDefinition("repos:\n  _a: open", "start it with a letter"),
	inDefinition("repos:\n  a:", "open, a URL"),
	inDefinition("repos:\n  a: {ref: main}", "with a url"),
	inDefinition("repos:\n  a: {url: {}}", "name of an input"),
	inDefinition("use: a.yaml\nrepos: {a: open}", "customize"),
	inDefinition("customize:\n  inputs: {}", "beside use"),
	inDefinition("repos: {a: open}\npushes: {a: {sign: maybe}}", "true or false"),
	inDefinition("repos: {a: open}\npushes: {a: {allowSecrets: ['*.pem']}}", "without patterns"),
	inDefinition("repos: {a: open}\npushes: {a: {allowSecrets: [/]}}", "names no file or folder"),
	inDefinition("env:\n  HOME:", "none is taken from the host"),
	inDefinition("env:\n  A-B: c", "unfit name"),
	inDefinition("inputs:\n  a: {enum: []}", "is empty"),
	inDefinition("user: -u", "no user"),
	inDefinition("workGroup: staff", "numeric"),
	inDefinition("podTemplate: {runtimeClass: gvisor}", "runtimeClassName"),
	inDefinition("podTemplate: {tolerations: [{effect: Never}]}", "NoSchedule"),
	inDefinition("podTemplate: {tolerations: [{tolerationSeconds: 5m}]}", "seconds"),
	inDefinition("resources: {cpu: lots}", "500m"),
	inDefinition("resources: {memory: 512}", "512Mi"),
	inDefinition("secrets: {../a: /run/a}", "name of a Secret"),
	inDefinition("secrets: {a: run/a}", "absolute"),
	inDefinition("token: {access: admin}", "read or write"),
	inDefinition("token:\n  paths:", "has no value"),
	inDefinition("token: {paths: []}", "all or none"),
}

var badMeanings = []badConfig{
	{"git:\n  credentials:\n    - match: *", `such as "*"`},
	{"executor: local\n\tproject: a/b", "not tabs"},
	{"executor: local\nexecutor: docker", "already on line 1"},
	{"executor: local\n--- {project: a/b}", "second document"},
	{"workspaces: &a {<<: *a}", "into itself"},
	{"executor: docker\nworkspaces:\n  w: {}", "no image"},
	{"git:\n  credentials:\n    - match: a.example/b\n    - match: https://A.example/b/", "just what"},
	{"git:\n  credentials:\n    - match: a.example/*", "stands alone"},
	{"git: {credentials: [{match: a.example, push: {sshKey: key}}]}\nworkspaces:\n  w:\n    secrets: {key: true}", "no sandbox may see"},
	inEntry("sshKey: a\nsign: {sshKey: a, name: A, email: a@example.com}", "never signs"),
	inDefinition("use: absent.yaml", "to use"),
	inDefinition("use: gitshelf.yaml", "circle"),
	inDefinition("image: --privileged", "no image's name"),
	inDefinition("env:\n  A: !env HOME", "YAML tag"),
	inDefinition("env:\n  GITSHELF_SPEC: a", "gitshelf's own"),
	inDefinition("repos:\n  a: open\n  a: open", "already on line 4"),
	inDefinition("repos:\n  a: open\n  A: open", "two slots"),
	inDefinition("repos:\n  a: ext::true", "helper program"),
	inDefinition("repos:\n  a: {url: https://a.example/b, ref: --all}", "no branch, tag or commit"),
	inDefinition("repos:\n  a: {url: open, ref: main}", "a ref and no url"),
	inDefinition("repos:\n  a: {url: {input: repo}}", "not declared"),
	inDefinition("repos: open\npushes: {a: true}", "cannot itself refer"),
	inDefinition("pushes: {a: true}", "nothing to push"),
	inDefinition("repos: {a: open}\npushes: {a: {allowSecrets: [.]}}", "names no file or folder"),
	inDefinition("repos: {a: open}\npushes: {a: {defaultBranch: true}}", "add agent: true"),
	inDefinition("repos: {target: open}\npushes: {traget: true}", "did you mean target?"),
	inDefinition("repos: {target: open}\npushes: {traget: false}", "did you mean target?"),
	inDefinition("inputs:\n  a: {enum: [b], default: c}", "cannot be"),
	inDefinition("inputs:\n  a-b: {}\n  a_b: {}", "GITSHELF_INPUT_A_B"),
	inDefinition("secrets: {a: /var/run}", "holds nothing else"),
	inDefinition("secrets: {a: /run/../work/a}", "holds nothing else"),
	inDefinition("token: {ttl: 2d}", "24 hours"),
}

func TestLoad_refusesAtTheLine(t *testing.T) {
	for _, c := range append(badShapes, badMeanings...) {
		t.Run(c.want, func(t *testing.T) {
			_, err := yamlFiles{"gitshelf.yaml": c.text + "\n"}.load(t)
			wantRefusal(t, err, fmt.Sprintf("gitshelf.yaml:%d: ", 1+strings.Count(c.text, "\n")), c.want)
		})
	}
}

func schemaVerdict(t *testing.T) func(text string) error {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("gitshelf.schema.json", document); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("gitshelf.schema.json")
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(value)
	}
}

func TestSchema_agreesWithLoad(t *testing.T) {
	sample, err := os.ReadFile(sampleConfig)
	if err != nil {
		t.Fatal(err)
	}
	verdict := schemaVerdict(t)
	for _, text := range []string{
		string(sample), withAnchors, "", "workspaces:\n  w:\n",
		"workspaces: {w: {repos: open, user: 1000, resources: {cpu: 1.5, memory: 2G}, secrets: {a: true, b: false, c: null}}}",
		"workspaces: {w: {inputs: {r: null, n: {default: 1, enum: [1, 2], description: a}}, repos: {a: {url: {input: r}}}, pushes: {a: null}}}",
		"git: {credentials: [{match: '*', push: {basicAuth: a}, sign: {gpgKey: b, name: A, email: a@example.com}}]}",
	} {
		yamlFiles{"gitshelf.yaml": text, "packages/review.yaml": "image: a\nrepos: {target: open}"}.mustLoad(t)
		if err := verdict(text); err != nil {
			t.Errorf("the schema refuses\n%s\n%v", text, err)
		}
	}
	for _, c := range badShapes {
		if verdict(c.text) == nil {
			t.Errorf("the schema accepts\n%s", c.text)
		}
	}
}

// The loader lists its keys when it meets an unknown one.
func TestSchema_hasTheKeysOfLoad(t *testing.T) {
	type object struct {
		Properties  map[string]object
		Definitions map[string]object `json:"$defs"`
	}
	var root object
	if err := json.Unmarshal([]byte(Schema()), &root); err != nil {
		t.Fatal(err)
	}
	definition, credential := root.Definitions["definition"], root.Definitions["credential"]
	for text, described := range map[string]object{
		"zz: 1": root, "cache: {zz: 1}": root.Properties["cache"],
		inEntry("zz: 1", "").text: credential, inEntry("sign: {zz: 1}", "").text: credential.Properties["sign"],
		inDefinition("zz: 1", "").text: definition, inDefinition("token: {zz: 1}", "").text: definition.Properties["token"],
	} {
		_, err := yamlFiles{"gitshelf.yaml": text}.load(t)
		wantRefusal(t, err, sortedKeys(described.Properties)...)
		if _, choices, _ := strings.Cut(err.Error(), "The choices are "); len(strings.Split(choices, ", ")) != len(described.Properties) {
			t.Errorf("the loader takes %s, and the schema %s", choices, sortedKeys(described.Properties))
		}
	}
}
