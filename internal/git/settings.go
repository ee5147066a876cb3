package git

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// ServerRefs is the namespace of the server's own refs.
const ServerRefs = "refs/gitshelf/"

// Setting is one line of git's config.
type Setting struct{ Key, Value string }

func (s Setting) String() string { return s.Key + "=" + s.Value }

var fileEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Lines returns the setting as a config file has it.
func (s Setting) Lines() string {
	dot := strings.LastIndex(s.Key, ".")
	section := s.Key[:dot]
	if name, subsection, ok := strings.Cut(section, "."); ok {
		section = name + ` "` + fileEscapes.Replace(subsection) + `"`
	}
	return fmt.Sprintf("[%s]\n\t%s = \"%s\"\n", section, s.Key[dot+1:], fileEscapes.Replace(s.Value))
}

var serverSettings = []Setting{
	// A bare copy is rebuilt from the journal, so syncing it buys nothing.
	{"core.fsync", "none"},
	// The server repacks by itself, and must never lose an unreachable object.
	{"gc.auto", "0"},
	{"maintenance.auto", "false"},
	// A pack is then two files in every version of git.
	{"pack.writeReverseIndex", "false"},
	// These keep git's memory from following the size of the repository.
	{"core.bigFileThreshold", "50m"},
	{"core.packedGitLimit", "256m"},
	{"core.packedGitWindowSize", "32m"},
	{"pack.windowMemory", "100m"},
	// Partial clones fetch objects by id, and a stateless v0 fetch may ask for
	// a tip that has just moved. Protocol v2 allows both regardless.
	{"uploadpack.allowFilter", "true"},
	{"uploadpack.allowAnySHA1InWant", "true"},
	{"transfer.hideRefs", ServerRefs},
	// A new file must stay where its author put it, and the in-process merge
	// could not agree with git otherwise.
	{"merge.directoryRenames", "false"},
	// Some versions read HEAD's .gitattributes in a bare repository, which
	// would let pushed content choose merge drivers. This is the empty tree.
	{"attr.tree", "4b825dc642cb6eb9a060e54bf8d69288fbee4904"},
	{"core.quotePath", "false"},
}

// formatEnvironment makes git init create a repository with SHA-1 object ids and
// refs in files. It outranks init.defaultObjectFormat, init.defaultRefFormat and
// git's built-in defaults. These are not flags because git before 2.45 refuses
// --ref-format. A clone gets the same ref format, and the object format of its
// remote, unless that is empty.
var formatEnvironment = []string{"GIT_DEFAULT_HASH=sha1", "GIT_DEFAULT_REF_FORMAT=files"}

// cleanEnvironment keeps the machine's own settings away from git.
var cleanEnvironment = append(slices.Clone(formatEnvironment),
	"GIT_CONFIG_GLOBAL="+os.DevNull,
	"GIT_CONFIG_SYSTEM="+os.DevNull,
	"GIT_ATTR_NOSYSTEM=1",
	"GIT_TERMINAL_PROMPT=0",
	"GIT_NO_REPLACE_OBJECTS=1",
	"LC_ALL=C",
)

// repositoryVariables would point git at another repository, as when a hook runs this program.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE",
}

func usersEnvironment(unset []string) []string {
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name) || slices.Contains(unset, name)
	})
	return append(kept, formatEnvironment...)
}

// ConfigEnvironment returns the variables that give git the settings.
func ConfigEnvironment(settings []Setting) []string {
	env := []string{fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings))}
	for i, setting := range settings {
		env = append(env,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting.Key),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting.Value))
	}
	return env
}
