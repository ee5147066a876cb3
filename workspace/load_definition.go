package workspace

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

// readDefinition lays what node says over the package that it uses, if any.
func readDefinition(node yamlfile.Node, users []string) (d Definition, err error) {
	fields := node.Fields("image", "command", "env", "user", "workGroup", "resources", "expose", "secrets", "token",
		"saveEvery", "persist", "agents", "inputs", "repos", "reads", "pushes", "services", "podTemplate", "use", "customize")
	if fields["use"].Written() {
		if fields["repos"].Written() {
			fields["repos"].Fail(refusal.Invalid("a definition that uses another has that one's slots").Fix("bind them with customize: {repos: {...}}"))
		}
		if d, err = readUse(fields["use"], users); err != nil {
			return d, err
		}
	}
	d = d.clone()
	d.readProcess(fields)
	d.Services = fields["services"].Texts()
	d.readSecrets(fields["secrets"])
	d.readToken(fields["token"])
	d.readRepos(fields["repos"])
	if fields["reads"].Written() {
		d.Reads = fields["reads"].Texts()
	}
	if !fields["use"].Written() {
		d.readInputs(fields["inputs"])
	}
	d.readCustomize(fields["customize"])
	if fields["use"].Written() { // these outlive the slots that customize replaces
		d.readInputs(fields["inputs"])
	}
	d.readPushes(fields["pushes"])
	fields["pushes"].Fail(d.checkOpenRepos())

	own := node.Positions()
	maps.Copy(d.at, own)
	for _, binding := range d.bindings {
		d.at["repos."+binding.Name] = own["customize.repos."+binding.Name]
	}
	return d, node.Err()
}

func (d *Definition) readProcess(fields map[string]yamlfile.Node) {
	d.Image, d.User = cmp.Or(fields["image"].Text(), d.Image), cmp.Or(fields["user"].Filled().Text(), d.User)
	if command := fields["command"]; command.IsText() {
		d.Command = []string{"sh", "-c", command.Text()}
	} else if !command.Empty() {
		d.Command = command.Texts()
	}
	for _, variable := range fields["env"].Pairs() {
		if variable.Empty() {
			variable.Expected("a value, since none is taken from the host", variable.Key+`: ""; give a secret as a file, under secrets`)
		}
		d.Env[variable.Key] = variable.Text()
	}
	d.WorkGroup = cmp.Or(readID(fields["workGroup"]), d.WorkGroup)
	resources := fields["resources"].Fields("cpu", "memory", "processes")
	d.Resources.MilliCPU = cmp.Or(readMilliCPU(resources["cpu"]), d.Resources.MilliCPU)
	d.Resources.MemoryBytes = cmp.Or(readBytes(resources["memory"]), d.Resources.MemoryBytes)
	d.Resources.Processes = cmp.Or(readCount(resources["processes"]), d.Resources.Processes)
	d.Expose, d.PodTemplate = readExposed(fields["expose"]), readPodTemplate(fields["podTemplate"])
	d.SaveEvery = cmp.Or(readDuration(fields["saveEvery"]), d.SaveEvery)
	if fields["persist"].Written() {
		d.Persist = fields["persist"].Texts()
	}
	if fields["agents"].Filled().Written() {
		d.NoAgents = !fields["agents"].Bool()
	}
}

func (d *Definition) readSecrets(node yamlfile.Node) {
	for _, secret := range node.Pairs() {
		d.Secrets = slices.DeleteFunc(d.Secrets, func(file SecretFile) bool { return file.Secret == secret.Key })
		switch {
		case !secret.IsBool():
			d.Secrets = append(d.Secrets, SecretFile{Secret: secret.Key, Path: secret.Text()})
		case secret.Bool():
			d.Secrets = append(d.Secrets, SecretFile{Secret: secret.Key})
		}
	}
}

func (d *Definition) readToken(node yamlfile.Node) {
	fields := node.Fields("access", "paths", "ttl")
	d.Token.Access = cmp.Or(gitshelf.Access(fields["access"].Filled().Text()), d.Token.Access)
	d.Token.TTL = cmp.Or(readDuration(fields["ttl"]), d.Token.TTL)
	if fields["paths"].Filled().Written() {
		d.Token.Paths = fields["paths"].Texts()
	}
}

func (d *Definition) readInputs(node yamlfile.Node) {
	for _, declared := range node.Pairs() {
		fields := declared.Fields("description", "default", "enum")
		input := Input{Description: fields["description"].Prose(), Enum: fields["enum"].Texts()}
		if !fields["default"].Empty() {
			input.Default = new(fields["default"].Text())
		}
		d.Inputs[declared.Key] = input
	}
}

func (d *Definition) readRepos(node yamlfile.Node) {
	switch {
	case !node.Written():
	case node.IsText() && node.Text() == string(SlotOpen):
		d.OpenRepos = true
	case node.IsText():
		node.Expected("open, or a mapping of slots", "repos: {app: https://github.com/acme/app.git}")
	default:
		for _, slot := range node.Pairs() {
			d.Repos = append(d.Repos, readSlot(slot))
		}
		if d.Repos == nil {
			node.Fail(emptyRepos())
		}
	}
}

func (d *Definition) readCustomize(node yamlfile.Node) {
	if !node.Written() {
		return
	}
	for _, field := range node.Pairs() {
		if slices.Contains([]string{"inputs", "pushes", "image", "command", "env", "secrets"}, field.Key) {
			field.Fail(refusal.Invalid("customize binds repos, and takes no %s", field.Key).Fix("move %s out of customize, beside use", field.Key))
		}
	}
	before := d.clone()
	for _, binding := range node.Fields("repos")["repos"].Pairs() {
		binding.Fail(d.bind(readSlot(binding)))
	}
	node.Fail(d.settle(before))
}

func (d *Definition) readPushes(node yamlfile.Node) {
	for _, slot := range node.Pairs() {
		switch {
		case !slot.IsText():
			fields := slot.Fields("sign", "squash", "allowSecrets", "agent", "defaultBranch", "pullRequest")
			d.Pushes[slot.Key] = Push{
				Sign: fields["sign"].Filled().Bool(), Squash: fields["squash"].Bool(), AllowSecrets: fields["allowSecrets"].Texts(),
				Agent: fields["agent"].Bool(), DefaultBranch: fields["defaultBranch"].Bool(), PullRequest: readPullRequest(fields["pullRequest"]),
			}
		case slot.Bool():
			d.Pushes[slot.Key] = Push{}
		default:
			if !slices.Contains(slotNames(d.Repos), slot.Key) {
				slot.Fail(d.unknownPush(slot.Key))
			}
			delete(d.Pushes, slot.Key)
		}
	}
}

func readPullRequest(node yamlfile.Node) *PullRequest {
	switch {
	case node.Filled().Empty():
		return nil
	case !node.IsText():
		return &PullRequest{Draft: node.Fields("draft")["draft"].Filled().Bool()}
	case node.Bool():
		return &PullRequest{}
	}
	return nil
}

func readSlot(node yamlfile.Node) Slot {
	slot := Slot{Name: node.Key}
	url := node
	if !node.IsText() {
		fields := node.Fields("url", "ref", "sparse")
		slot = slot.Sparse(fields["sparse"].Texts()...)
		url = fields["url"]
		slot.Ref, slot.RefInput = readTextOrInput(fields["ref"].Filled())
	}
	switch slot.URL, slot.URLInput = readTextOrInput(url); {
	case slot.URL == string(SlotOpen):
		slot.URL = ""
	case strings.HasPrefix(slot.URL, "./") || strings.HasPrefix(slot.URL, "../") || slot.URL == "." || slot.URL == "..":
		slot.URL = readAbsolutePath(url)
	case slot.Kind() == SlotOpen:
		node.Expected("open, a URL, or a mapping with a url", "{url: https://github.com/acme/app.git, ref: main} or {url: {input: repo}}")
	}
	return slot
}

func readTextOrInput(node yamlfile.Node) (text, input string) {
	if node.Empty() || node.IsText() {
		return node.Text(), ""
	}
	input = node.Fields("input")["input"].Text()
	if input == "" {
		node.Expected("a value, or the name of an input", "{input: repo}")
	}
	return "", input
}
