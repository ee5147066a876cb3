package deploy

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
)

func TestChart_grantsLittle(t *testing.T) {
	cluster := clustertest.Use(t)
	home, team := cluster.Namespace(t, "rights"), cluster.Namespace(t, "team")
	other := cluster.Namespace(t, "other")
	for release, values := range map[string]string{"rights": "", "narrow": "namespaces: [" + other.Name + "]"} {
		var rights string
		for object := range strings.SplitSeq(clustertest.Must(t, home.Chart("gc: {enabled: true}\n"+values, "template", release, "--dry-run=server")), "\n---") {
			if strings.Contains(object, "apiVersion: rbac.") {
				rights += object + "\n---\n"
			}
		}
		apply := cluster.Command("kubectl", "apply", "--filename", "-")
		apply.Stdin = strings.NewReader(rights)
		clustertest.Must(t, apply)
		t.Cleanup(func() {
			cluster.Kubectl(t, "delete", "clusterroles,clusterrolebindings", "--selector", "app.kubernetes.io/instance="+release)
		})
	}
	for _, role := range []string{"up", "workspaces"} {
		team.Kubectl(t, "create", "rolebinding", role, "--clusterrole", "rights-gitshelf-"+role, "--user", role)
	}

	account := "system:serviceaccount:" + home.Name + ":rights-gitshelf-"
	narrow, there := strings.Replace(account, ":rights-gitshelf-", ":narrow-gitshelf-", 1), " --namespace "+other.Name
	for user, answers := range map[string]map[string]string{
		account + "operator": {
			"create pods": "yes", "get secrets/gitshelf-service-token": "yes", "update leases --namespace " + home.Name: "yes",
			"get secrets/forge": "no", "patch secrets/forge": "no", "list secrets": "no", "create pods --subresource exec": "no", "update leases": "no",
			"patch roles/gitshelf-cache-credentials": "yes", "patch roles/admin": "no", "create rolebindings": "no", "bind clusterroles/admin": "no",
		},
		narrow + "operator": {"create pods" + there: "yes", "create pods": "no", "get secrets/gitshelf-service-token": "no", "patch roles/gitshelf-cache-credentials": "no"},
		narrow + "cache":    {"list repos" + there: "yes", "list repos": "no", "list pods": "no"},
		account + "cache":   {"get secrets/forge": "no", "list secrets": "no", "create pods": "no", "patch sandboxes.gitshelf.dev": "no"},
		account + "gc":      {"get secrets/forge": "no", "delete pods": "no"},
		account + "server":  {"get secrets/forge": "no"},
		"up":                {"update secrets/forge": "yes", "get secrets/forge": "yes", "list secrets": "no", "create pods": "no"},
		"workspaces": {
			"create pods --subresource exec": "yes", "get secrets/forge": "no", "create secrets": "no", "create pods": "no",
			"create pods --subresource exec --namespace " + home.Name: "no",
		},
	} {
		for question, want := range answers {
			if got, err := team.Try(append([]string{"auth", "can-i", "--as", user}, strings.Fields(question)...)...); got != want {
				t.Errorf("may %s %s? got %q, %v", user, question, got, err)
			}
		}
	}
}
