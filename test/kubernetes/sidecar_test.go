package kubernetes

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// injectSidecar has a webhook give the team's pods a native sidecar and then an init container, as a
// service mesh does. The init container waits while the pod's annotation example.com/mesh is "wait",
// and fails while it is "fail".
func (m *team) injectSidecar() {
	container := fmt.Sprintf(`"image": %q, "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}`, m.cluster.Image)
	patch := `[{"op": "add", "path": "/spec/volumes/-", "value": {"name": "mesh", "downwardAPI": {"items": [
			{"path": "order", "fieldRef": {"fieldPath": "metadata.annotations['example.com/mesh']"}}]}}},
		{"op": "add", "path": "/spec/initContainers", "value": [
			{"name": "mesh-proxy", "restartPolicy": "Always", "command": ["sh", "-c", "trap exit TERM; sleep 9999 & wait"], ` + container + `},
			{"name": "mesh-check", "volumeMounts": [{"name": "mesh", "mountPath": "/mesh"}], ` + container + `,
				"command": ["sh", "-c", "while grep -q wait /mesh/order; do sleep 1; done; grep -q pass /mesh/order || exit 3"]}]}]`
	injector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_, _ = fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": %q, "allowed": true, "patchType": "JSONPatch", "patch": %q}}`,
			review.Request.UID, base64.StdEncoding.EncodeToString([]byte(patch)))
	}))
	m.t.Cleanup(injector.Close)
	url, forwardTo := m.forge.Front()
	forwardTo(injector.Listener.Addr().String())
	m.Apply(m.t, fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: mesh.example.com
    clientConfig: {url: %[2]q, caBundle: %[3]s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
    sideEffects: None
    admissionReviewVersions: [v1]`, m.Name, url, base64.StdEncoding.EncodeToString(expect.Value(os.ReadFile(m.site.CAFile))(m.t))))
	m.t.Cleanup(func() { m.kubectl("delete", "mutatingwebhookconfiguration", m.Name) })
}

func injectedSidecarIsNotTheSandbox(m *team) {
	const sandbox = "sandbox.gitshelf.dev/meshed"
	m.injectSidecar()
	m.addRepo()
	m.submit("meshed", withApp, "podTemplate: {annotations: {example.com/mesh: wait}}")
	m.await(sandbox, ".status.pod", "meshed")
	pod := "pod/" + m.pod("meshed")
	m.await(pod, ".status.initContainerStatuses[1].state", "running")
	m.equal("the phase at Init:1/2", m.field(sandbox, ".status.phase"), "Starting")

	m.kubectl("annotate", "--overwrite", pod, "example.com/mesh=fail")
	m.await(sandbox, ".status.phase}: {"+conditionField("Ready", "message"), "Starting: its pod waits for the init container mesh-check, which ended with status 3")

	m.kubectl("annotate", "--overwrite", pod, "example.com/mesh=pass")
	m.awaitPhase("meshed", "Ready")
	m.sh("meshed", "git -C app/work fetch -q; "+note("meshed"))
}
