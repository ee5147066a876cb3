package deploy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/gitshelf/gitshelf/internal/testkit/clustertest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// combination is one way to set the chart up, and what must come of it.
type combination struct {
	values string
	// kinds are those of the objects, but for accounts and their rights.
	kinds string
	has   []string
}

func combinations(t *testing.T) map[string]combination {
	return map[string]combination{
		"defaults": {"", "CSIDriver DaemonSet Deployment PersistentVolumeClaim PodDisruptionBudget Service Service StatefulSet", []string{
			"--cluster-issuer=own", "--budget=20Gi", "--behind-proxy", "--server-url=http://trial-gitshelf.", "--image=", "--cache-dir=/var/lib/gitshelf/cache",
		}},
		"server alone": {`{operator: {enabled: false}, cache: {enabled: false}, server: {ssh: {enabled: false}, volume: {existingClaim: old}}}`,
			"Service StatefulSet", []string{`claimName: "old"`}},
		"outside server": {`{server: {enabled: false, inClusterURL: "https://git.example.com/"}, ca: {secret: authority}, networkPolicy: {enabled: true}}`,
			"CSIDriver DaemonSet Deployment NetworkPolicy NetworkPolicy PodDisruptionBudget", []string{`"--server-url=https://git.example.com"`, `secretName: "authority"`, "--ca-file="}},
		"ingress": {`{ingress: {enabled: true, host: git.example.com}, operator: {enabled: false}, networkPolicy: {enabled: true}, serviceMonitor: {enabled: true}}`,
			"CSIDriver DaemonSet Ingress NetworkPolicy NetworkPolicy PersistentVolumeClaim Service Service Service Service ServiceMonitor ServiceMonitor StatefulSet",
			[]string{"--public-url=https://git.example.com\n", `proxy-body-size: "0"`, `proxy-request-buffering: "off"`, "backend-protocol: HTTP\n",
				"[__meta_kubernetes_pod_node_name], targetLabel: instance"}},
		"scaled out": {`{operator: {enabled: false}, cache: {enabled: false}, server: {replicas: 3, database: {existingSecret: db, key: uri}, s3: {url: "s3://b/p"}}}`,
			"Deployment PodDisruptionBudget Service Service", []string{
				"replicas: 3\n", `"file:/etc/gitshelf/database/url"`, "mountPath: /etc/gitshelf/database,",
				`secretName: "db", items: [{key: "uri", path: url}]`, "key: master-key", "- name: data\n          emptyDir: {}",
				"maxUnavailable: 1\n", "{maxUnavailable: 0, maxSurge: 1}", `"topologyKey":"kubernetes.io/hostname"`, `"topologyKey":"topology.kubernetes.io/zone"`,
				"livenessProbe:\n            httpGet: {path: /healthz", "preStop:", "terminationGracePeriodSeconds: 40",
			}},
		"proxy": {`server: {egressProxy: {url: "http://proxy.example.com:3128"}}`,
			"CSIDriver DaemonSet Deployment PersistentVolumeClaim PodDisruptionBudget Service Service StatefulSet", []string{`GITSHELF_EGRESS_PROXY, value: "http://proxy.example.com:3128"`}},
		"proxy with a login": {`server: {egressProxy: {existingSecret: proxy, resolves: true}}`,
			"CSIDriver DaemonSet Deployment PersistentVolumeClaim PodDisruptionBudget Service Service StatefulSet", []string{`{name: "proxy", key: "url"}`, "GITSHELF_EGRESS_PROXY_RESOLVES"}},
		"own spread": {`server: {database: {existingSecret: db}, s3: {url: "s3://b"}, topologySpreadConstraints: [{topologyKey: rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}]}`,
			"CSIDriver DaemonSet Deployment Deployment PodDisruptionBudget PodDisruptionBudget Service Service", []string{`"app.kubernetes.io/name":"gitshelf"}},"maxSkew":2,"topologyKey":"rack"`}},
		"everything": {string(must(os.ReadFile("testdata/everything.yaml"))(t)),
			"CSIDriver ConfigMap CronJob DaemonSet Deployment HTTPRoute Ingress NetworkPolicy NetworkPolicy NetworkPolicy PersistentVolumeClaim " +
				"PodDisruptionBudget PrometheusRule Service Service Service Service Service ServiceMonitor ServiceMonitor ServiceMonitor StatefulSet",
			[]string{
				"--public-url=https://git.example.com:8443\n", "--ssh-url=ssh://git@git.example.com:2022", "--server-url=https://trial-gitshelf.",
				"--tls-cert=", "--project=acme/web", "--allow-egress=10.0.0.0/8", "--drain-timeout=50s", "terminationGracePeriodSeconds: 60",
				"--oidc-issuer=https://id.example.com", "--oidc-client-id=cli", "--oidc-audience=api", "--oidc-scope=groups",
				"--oidc-groups-claim=roles", `--oidc-admin="group:cn=ops,dc=example"`,
				"--oidc-trust-email-domain=example.com", "--oidc-callback-port=7421\n", "--oidc-cockpit-client-id=web",
				`{name: "clients", key: cockpit-secret, optional: false}`, `{name: "clients", key: published-secret, optional: true}`,
				"--blobs=s3://bucket/prefix", "--presign-downloads=true", "AWS_SECRET_ACCESS_KEY", "https://s3.example.com",
				"--max-push-size=5GiB", "--one", "--two", "--three", "--ttl=24h", "--image-pull-secret=two", "--image-pull-policy=Always",
				`"--cache-dir=/mnt/fast disk/cache"`, `{"pool":"agents"}`, `proxy-read-timeout: "60"`, "backend-protocol: HTTPS", "release: prometheus",
				"--namespace=default\n", `\"runtimeClassName\":\"gvisor\"`, "https_proxy", "--kubelet-dir=/var/lib/k0s/kubelet", "--workspaces=", "alert: GitshelfWorkLost",
			}},
	}
}

// offline runs helm with no cluster in reach. Later values win.
func offline(t *testing.T, values string, args ...string) (string, error) {
	cmd := exec.Command(testbed.Need(t, "helm"), append(args, clustertest.Path("deploy/chart"), "--values", "testdata/least.yaml", "--values", "-")...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	cmd.Stdin = strings.NewReader(values)
	return clustertest.Output(cmd)
}

func kinds(t *testing.T, manifest string) string {
	var found []string
	for decoder := yaml.NewDecoder(strings.NewReader(manifest)); ; {
		var object struct{ Kind string }
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			slices.Sort(found)
			return strings.TrimSpace(strings.Join(found, " "))
		} else if err != nil {
			t.Fatal(err)
		}
		if object.Kind != "ServiceAccount" && !strings.Contains(object.Kind, "Role") {
			found = append(found, object.Kind)
		}
	}
}

func TestChart_renders(t *testing.T) {
	for name, test := range combinations(t) {
		t.Run(name, func(t *testing.T) {
			must(offline(t, test.values, "lint", "--strict"))(t)
			manifest := must(offline(t, test.values, "template", "trial"))(t)
			if got := kinds(t, manifest); got != test.kinds {
				t.Errorf("got  %s\nwant %s", got, test.kinds)
			}
			contains(t, manifest, test.has...)
		})
	}
}

func TestChart_refusesBadValues(t *testing.T) {
	for values, want := range map[string]string{
		`image: {repository: ""}`:                      "fix: docker build --file deploy/Dockerfile",
		`image: {repository: "gitshelf:1"}`:            "fix: move it to image.tag",
		`server: {existingSecret: ""}`:                 "fix: set server.existingSecret",
		`server: {enabled: false}`:                     "fix: set server.inClusterURL",
		`ca: {configMap: a, secret: b}`:                "both ca.configMap and ca.secret",
		`ingress: {enabled: true}`:                     "fix: set ingress.host",
		`server: {service: {type: NodePort}}`:          "fix: set server.tlsSecret",
		`server: {oidc: {clientID: a}}`:                "fix: set server.oidc.issuer",
		`server: {s3: {region: a}}`:                    "fix: set server.s3.url",
		`server: {publicUrl: "https://a"}`:             "publicUrl",
		`server: {publicURL: a.example}`:               "publicURL",
		`cache: {hostPath: /var}`:                      "hostPath",
		`cache: {hostPath: /var/..}`:                   "hostPath",
		`server: {replicas: 2}`:                        "fix: set server.database.existingSecret",
		`cache: {enabled: false}`:                      "fix: set cache.enabled=true",
		`cache: {budget: 20GB}`:                        "budget",
		`httpRoute: {enabled: true, host: a}`:          "httpRoute.parentRefs",
		`server: {workspaces: {configMap: a}}`:         "fix: set both",
		`sandboxes: {podTemplate: {runtimeClass: a}}`:  "runtimeClass",
		`server: {egressProxy: {url: "http://a:b@c"}}`: "fix: put its URL in a Secret",
		`server: {egressProxy: {resolves: true}}`:      "fix: set server.egressProxy.url",
		`gc: {ttl: 7d}`:                                "ttl",

		`server: {database: {existingSecret: db}}`:                                                  "fix: set server.s3.url",
		`server: {database: {existingSecret: "postgres://db/a"}}`:                                   "fix: put the URL in a file",
		`server: {database: {existingSecret: db}, s3: {url: "s3://b"}, volume: {existingClaim: a}}`: "fix: clear server.volume.existingClaim",
		`server: {extraArgs: ["--database=postgres://db/a"]}`:                                       "fix: put its URL in a Secret",
		`server: {env: [{name: GITSHELF_DATABASE, value: a}]}`:                                      "fix: put its URL in a Secret",
		`server: {oidc: {issuer: "https://id.example.com"}}`:                                        "fix: set server.oidc.clientID",
		`{ingress: {enabled: true, host: a}, server: {publicURL: "https://a/git"}}`:                 "has a path",
		`{ingress: {enabled: true, host: a}, server: {enabled: false, inClusterURL: "https://a"}}`:  "no server to lead to",
	} {
		t.Run(values, func(t *testing.T) {
			_, err := offline(t, values, "template", "trial")
			refused(t, err, want)
		})
	}
}

// standIn is one of the Prometheus operator's CRDs, by its plural and its kind, and checks no field.
const standIn = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {plural: %[1]s, kind: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func TestChart_suitsTheAPIServer(t *testing.T) {
	cluster := clustertest.Use(t)
	space := cluster.Namespace(t, "dry")
	cluster.Define(t, "gateway-api")
	for plural, kind := range map[string]string{"servicemonitors": "ServiceMonitor", "prometheusrules": "PrometheusRule"} {
		if crd := "crd/" + plural + ".monitoring.coreos.com"; cluster.Kubectl(t, "get", crd, "--ignore-not-found") == "" {
			space.Apply(t, fmt.Sprintf(standIn, plural, kind))
			t.Cleanup(func() { cluster.Kubectl(t, "delete", crd) })
			cluster.Kubectl(t, "wait", crd, "--for", "condition=Established")
		}
	}
	space.Kubectl(t, "label", "namespace", space.Name, "pod-security.kubernetes.io/warn=restricted")
	for name, test := range combinations(t) {
		t.Run(name, func(t *testing.T) {
			apply := cluster.Command("kubectl", "apply", "--dry-run=server", "--validate=strict", "--filename", "-")
			apply.Stdin = strings.NewReader(clustertest.Must(t, space.Chart(test.values, "template", "trial", "--dry-run=server")))
			said, err := apply.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, said)
			}
			// Only the cache agent goes beyond the restricted standard.
			agents := strings.Count(test.kinds, "DaemonSet")
			if strings.Count(string(said), "Warning") != agents || strings.Count(string(said), `"hostPath"`) != agents {
				t.Errorf("want %d warnings, about hostPath:\n%s", agents, said)
			}
		})
	}
}
