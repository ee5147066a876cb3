package workspace

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

// PodTemplate says where and how a sandbox's pod runs. It is laid over the chart's.
type PodTemplate struct {
	RuntimeClassName string
	NodeSelector     map[string]string
	Tolerations      []Toleration
	Annotations      map[string]string
}

// Toleration is as in a pod.
type Toleration struct {
	Key, Operator, Value, Effect string
	// Seconds is how long the effect NoExecute is borne. Nil is for ever.
	Seconds *int64
}

func (t PodTemplate) planned() plan.PodTemplate {
	planned := plan.PodTemplate{RuntimeClassName: t.RuntimeClassName, NodeSelector: maps.Clone(t.NodeSelector), Annotations: maps.Clone(t.Annotations)}
	for _, toleration := range t.Tolerations {
		planned.Tolerations = append(planned.Tolerations, plan.Toleration(toleration))
	}
	return planned
}

func readPodTemplate(node yamlfile.Node) PodTemplate {
	fields := node.Fields("runtimeClassName", "nodeSelector", "tolerations", "annotations")
	template := PodTemplate{
		RuntimeClassName: fields["runtimeClassName"].Filled().Text(), NodeSelector: readPairs(fields["nodeSelector"]), Annotations: readPairs(fields["annotations"]),
	}
	for _, item := range fields["tolerations"].List() {
		fields := item.Fields("key", "operator", "value", "effect", "tolerationSeconds")
		toleration := Toleration{
			Key: fields["key"].Text(), Operator: readOneOf(fields["operator"], "Equal", "Exists"), Value: fields["value"].Text(),
			Effect: readOneOf(fields["effect"], "NoSchedule", "PreferNoSchedule", "NoExecute"),
		}
		if limit := fields["tolerationSeconds"]; !limit.Empty() {
			seconds, err := strconv.ParseUint(limit.Text(), 10, 32)
			if toleration.Seconds = new(int64(seconds)); err != nil {
				limit.Expected("a number of seconds", "tolerationSeconds: 300")
			}
		}
		template.Tolerations = append(template.Tolerations, toleration)
	}
	return template
}

func readPairs(node yamlfile.Node) (pairs map[string]string) {
	for _, pair := range node.Pairs() {
		if pairs == nil {
			pairs = map[string]string{}
		}
		pairs[pair.Key] = pair.Text()
	}
	return pairs
}

func readOneOf(node yamlfile.Node, choices ...string) string {
	if !node.Empty() && !slices.Contains(choices, node.Text()) {
		node.Expected("one of "+strings.Join(choices, ", "), node.Key+": "+choices[0])
	}
	return node.Text()
}
