package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

const maxFileBytes = 1 << 20

// Load reads a gitshelf.yaml, and the packaged definitions that it uses. An
// error gives the file and line. Paths in a file are relative to that file.
// Slots may still be open: the Manager refuses those.
func Load(path string) (Config, error) {
	root, err := parseFile(path)
	if err != nil {
		return Config{}, err
	}
	fields := root.Fields("executor", "isolation", "project", "secrets", "cache", "git", "workspaces")
	cache := fields["cache"].Fields("interval", "ttl")
	config := Config{
		Executor: fields["executor"].Filled().Text(), Isolation: fields["isolation"].Filled().Text(),
		Project: fields["project"].Text(), SecretsDir: readAbsolutePath(fields["secrets"]),
		Cache:      CacheSettings{Interval: readDuration(cache["interval"]), TTL: readDuration(cache["ttl"])},
		Workspaces: map[string]Definition{},
	}
	for _, entry := range fields["git"].Fields("credentials")["credentials"].List() {
		config.Credentials = append(config.Credentials, readCredential(entry))
	}
	for _, node := range fields["workspaces"].Pairs() {
		if config.Workspaces[node.Key], err = readDefinition(node, []string{path}); err != nil {
			return Config{}, err
		}
	}
	if err := root.Err(); err != nil {
		return Config{}, err
	}
	config.at = root.Positions()
	if _, err := config.validate(); err != nil {
		return Config{}, err
	}
	return config, nil
}

// LoadDefinition reads a packaged definition, for [Customize].
func LoadDefinition(path string) (Definition, error) {
	root, err := parseFile(path)
	if err != nil {
		return Definition{}, err
	}
	return readPackage(root, []string{path})
}

func parseFile(path string) (yamlfile.Node, error) {
	data, err := readSmallFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return yamlfile.Node{}, refusal.New(gitshelf.ErrNotFound, "there is no file %s", path).
			Fix("%s", orNamesake(path, "correct the path; gitshelf init writes a first gitshelf.yaml"))
	}
	if err != nil {
		return yamlfile.Node{}, refusal.Invalid("%v", err).Fix("name a YAML file that you can read")
	}
	return yamlfile.Parse(path, data), nil
}

// orNamesake returns fix, unless the absent file was saved under another ending
// or letter case. Notepad adds .txt, and Windows hides it.
func orNamesake(path, fix string) string {
	folder, name := filepath.Split(path)
	stem := strings.TrimSuffix(strings.ToLower(name), filepath.Ext(name))
	others, _ := os.ReadDir(filepath.Clean(folder)) // without the folder, fix stands
	for _, other := range others {
		if ending, ok := strings.CutPrefix(strings.ToLower(other.Name()), stem); ok && other.Name() != name &&
			slices.Contains([]string{".yaml", ".yml", ".yaml.txt", ".yml.txt"}, ending) {
			return "rename the file that is there:\n  mv -- " + shell.Quote(folder+other.Name()) + " " + shell.Quote(path)
		}
	}
	return fix
}

func readSmallFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	return data, err
}

// readUse loads the package that node names. Users are the files that led here.
func readUse(node yamlfile.Node, users []string) (Definition, error) {
	if node.Text() == "" {
		node.Expected("a file's path", "use: packages/review.yaml")
		return Definition{}, node.Err()
	}
	path := node.Path()
	chain := append(slices.Clone(users), path)
	if slices.ContainsFunc(users, func(user string) bool { return sameFile(user, path) }) {
		node.Fail(refusal.Invalid("use goes round in a circle: %s", strings.Join(chain, " uses ")).Fix("remove one of those use lines"))
		return Definition{}, node.Err()
	}
	root, err := parseFile(path)
	if errors.Is(err, gitshelf.ErrNotFound) {
		err = refusal.Invalid("there is no file %s to use", path).Fix("%s", orNamesake(path, "give the package's path from the folder of this file, with / between folders"))
	}
	node.Fail(err)
	if node.Err() != nil {
		return Definition{}, node.Err()
	}
	return readPackage(root, chain)
}

func readPackage(root yamlfile.Node, chain []string) (Definition, error) {
	if root.Empty() {
		root.Fail(refusal.Invalid("the package is empty").Fix("write one definition in it, such as repos: {target: open}"))
	}
	for _, node := range root.Pairs() {
		if slices.Contains([]string{"git", "executor", "isolation", "expose", "services", "podTemplate", "project", "cache", "workspaces"}, node.Key) {
			node.Fail(refusal.Invalid("a package holds one definition, and cannot set %s", node.Key).Fix("leave %s to the gitshelf.yaml that uses it", node.Key))
		}
	}
	return readDefinition(root, chain)
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func readAbsolutePath(node yamlfile.Node) string {
	if node.Text() == "" {
		return ""
	}
	if strings.HasPrefix(node.Text(), "~") {
		node.Expected("a path without ~, which only a shell expands", "/etc/gitshelf/secrets")
	}
	path, err := filepath.Abs(node.Path())
	node.Fail(err)
	return path
}

func readCredential(node yamlfile.Node) Credential {
	fields := node.Fields("match", "token", "username", "basicAuth", "githubApp", "sshKey", "push", "sign", "committer", "api")
	if fields["match"].Empty() {
		node.Fail(refusal.Invalid("the entry has no match").Fix(`add one, such as match: github.com/acme/ or match: "*"`))
	}
	sign := fields["sign"].Fields("sshKey", "gpgKey", "name", "email")
	credential := Credential{
		Match: fields["match"].Text(), Clone: readAuth(fields), Push: readAuth(fields["push"].Fields("token", "username", "basicAuth", "githubApp", "sshKey")),
		Sign:      Signing{SSHKey: sign["sshKey"].Text(), GPGKey: sign["gpgKey"].Text(), Committer: readPerson(sign)},
		Committer: readPerson(fields["committer"].Fields("name", "email")), API: fields["api"].Text(),
	}
	// Taken as absent, it would quietly spend the clone credential.
	if fields["push"].Written() && credential.Push == (Auth{}) {
		fields["push"].Expected("one of token, basicAuth, githubApp and sshKey", "push: {token: GIT_PUSH_TOKEN}")
	}
	return credential
}

func readAuth(fields map[string]yamlfile.Node) Auth {
	return Auth{
		Token: fields["token"].Text(), Username: fields["username"].Text(),
		BasicAuth: fields["basicAuth"].Text(), GitHubApp: fields["githubApp"].Text(), SSHKey: fields["sshKey"].Text(),
	}
}

func readPerson(fields map[string]yamlfile.Node) gitshelf.Person {
	return gitshelf.Person{Name: fields["name"].Text(), Email: fields["email"].Text()}
}

var (
	quantityPattern = regexp.MustCompile(`^([0-9]*\.?[0-9]+)([A-Za-z]*)$`)
	cpuUnits        = map[string]float64{"": 1000, "m": 1}
	dayUnits        = map[string]float64{"d": float64(24 * time.Hour)}
	memoryUnits     = map[string]float64{"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40}
)

// quantity returns a number times its unit, or 0.
func quantity(text string, units map[string]float64) int64 {
	parts := quantityPattern.FindStringSubmatch(text)
	if parts == nil {
		return 0
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	number *= units[parts[2]]
	if err != nil || number >= math.MaxInt64 {
		return 0
	}
	return int64(math.Round(number))
}

func readMilliCPU(node yamlfile.Node) int64 {
	milli := quantity(node.Text(), cpuUnits)
	if milli == 0 && !node.Empty() {
		node.Expected("a number of cores above zero", "2, 0.5 or 500m")
	}
	return milli
}

func readBytes(node yamlfile.Node) int64 {
	bytes := quantity(node.Text(), memoryUnits)
	if bytes < 1e6 && !node.Empty() { // less is a unit forgotten
		node.Expected("a size of at least 1M", "512Mi or 4Gi")
	}
	return bytes
}

func readDuration(node yamlfile.Node) time.Duration {
	duration, _ := time.ParseDuration(node.Text())
	if strings.HasSuffix(node.Text(), "d") {
		duration = time.Duration(quantity(node.Text(), dayUnits))
	}
	if duration <= 0 && !node.Empty() {
		node.Expected("a length of time above zero, with its unit", "90s, 15m, 1h30m or 7d")
	}
	return duration
}

func readCount(node yamlfile.Node) int {
	count, _ := strconv.Atoi(node.Text())
	if count <= 0 && !node.Empty() {
		node.Expected("a whole number above zero", "8192")
	}
	return count
}

func readID(node yamlfile.Node) *int {
	if node.Empty() {
		return nil
	}
	id, err := strconv.Atoi(node.Text())
	if err != nil {
		node.Expected("a numeric id", "1000")
	}
	return &id
}
