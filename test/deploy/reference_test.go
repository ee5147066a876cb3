package deploy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
)

func readFile(t *testing.T, name string) string {
	return string(must(os.ReadFile(clustertest.Path(name)))(t))
}

// schema is as much of a CRD's as names its fields.
type schema struct {
	Properties map[string]schema
	Items      *schema
}

// kubernetesOwn are the fields whose insides Kubernetes documents.
var kubernetesOwn = strings.Fields(`conditions env resources affinity tolerations topologySpreadConstraints imagePullSecrets
	emptyDir configMap secret persistentVolumeClaim`)

// fields names them as the reference's tables do.
func (s schema) fields(path string) (all []string) {
	if s.Items != nil && len(s.Items.Properties) > 0 {
		return s.Items.fields(path + "[]")
	}
	if len(s.Properties) == 0 {
		return []string{path}
	}
	for name, field := range s.Properties {
		switch {
		case name == "podTemplate":
			all = append(all, field.fields("")...)
		case slices.Contains(kubernetesOwn, name):
			all = append(all, strings.TrimPrefix(path+"."+name, "."))
		default:
			all = append(all, field.fields(strings.TrimPrefix(path+"."+name, "."))...)
		}
	}
	return all
}

func TestReference_hasEveryFieldAndColumn(t *testing.T) {
	for kind, file := range map[string]string{"Repo": "gitshelf.dev_repos.yaml", "Sandbox": "gitshelf.dev_sandboxes.yaml"} {
		var crd struct {
			Spec struct {
				Versions []struct {
					Columns []struct{ Name string } `yaml:"additionalPrinterColumns"`
					Schema  struct {
						Root schema `yaml:"openAPIV3Schema"`
					}
				}
			}
		}
		if err := yaml.Unmarshal([]byte(readFile(t, filepath.Join("deploy/chart/crds", file))), &crd); err != nil {
			t.Fatal(err)
		}
		version := crd.Spec.Versions[0]
		root := version.Schema.Root.Properties
		names := append(root["spec"].fields(""), root["status"].fields("")...)
		for _, column := range version.Columns {
			names = append(names, column.Name)
		}
		_, section, _ := strings.Cut(readFile(t, "docs/resources.md"), "\n## "+kind+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		for _, name := range names {
			if !strings.Contains(section, "`"+name+"`") {
				t.Errorf("docs/resources.md lacks %q of %s", name, kind)
			}
		}
	}
}

func TestValues_areEachExplained(t *testing.T) {
	text := readFile(t, "deploy/chart/values.yaml")
	preface, _, _ := strings.Cut(text, "\n\n")
	shared := strings.Fields(strings.ReplaceAll(preface, ",", ""))
	var values yaml.Node
	if err := yaml.Unmarshal([]byte(text), &values); err != nil {
		t.Fatal(err)
	}
	var check func(mapping *yaml.Node)
	check = func(mapping *yaml.Node) {
		for pair := range slices.Chunk(mapping.Content, 2) {
			switch key, value := pair[0], pair[1]; {
			case value.Kind == yaml.MappingNode && len(value.Content) > 0 && key.Value != "resources":
				check(value)
			case key.HeadComment == "" && !slices.Contains(shared, key.Value):
				t.Errorf("values.yaml:%d: %s has no comment", key.Line, key.Value)
			}
		}
	}
	check(values.Content[0])
}
