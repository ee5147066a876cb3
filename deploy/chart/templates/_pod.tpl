{{/* What the chart's pods share. Those that name no other argument take (list $ COMPONENT). */}}

{{- define "gitshelf.podMetadata" -}}
labels: {{- include "gitshelf.labels" . | nindent 2 }}
{{- with (get (first .).Values (last .)).podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{- define "gitshelf.pod" -}}
{{- $root := first . -}}
serviceAccountName: {{ include "gitshelf.name" $root }}-{{ last . }}
{{- /* A Service's variables, such as GITSHELF_SSH_PORT, could be taken for settings. */}}
enableServiceLinks: false
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
  - name: {{ quote . }}
{{- end }}
{{- end }}
{{- range $field, $value := pick (get $root.Values (last .)) "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "gitshelf.nonRoot" -}}
runAsNonRoot: true
runAsUser: 65532
runAsGroup: 65532
{{- end -}}

{{- define "gitshelf.container" -}}
{{- $root := first . -}}
name: {{ last . }}
image: {{ include "gitshelf.image" $root | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
resources: {{ toJson (get $root.Values (last .)).resources }}
securityContext:
  readOnlyRootFilesystem: true
  {{- if eq (last .) "cache" }}
  # Only a privileged container's mounts reach the node.
  privileged: true
  {{- else }}
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
  {{- end }}
{{- end -}}

{{/* Takes a list, and prints its items to continue another. */}}
{{- define "gitshelf.items" -}}
{{- range . }}
- {{ toJson . }}
{{- end }}
{{- end -}}

{{/* The next four take $. */}}
{{- define "gitshelf.namespaceFlags" -}}
{{- range .Values.namespaces }}
- --namespace={{ . }}
{{- end }}
{{- end -}}

{{- define "gitshelf.caFlag" -}}
{{- if or .Values.ca.configMap .Values.ca.secret -}}
- --ca-file=/etc/gitshelf/ca/ca.crt
{{- end }}
{{- end -}}

{{- define "gitshelf.mounts" -}}
- {name: tmp, mountPath: /tmp}
{{- if or .Values.ca.configMap .Values.ca.secret }}
- {name: ca, mountPath: /etc/gitshelf/ca, readOnly: true}
{{- end }}
{{- end -}}

{{- define "gitshelf.volumes" -}}
- {name: tmp, emptyDir: {}}
{{- with .Values.ca }}
{{- if .configMap }}
- name: ca
  configMap: {name: {{ quote .configMap }}, items: [{key: {{ quote .key }}, path: ca.crt}]}
{{- else if .secret }}
- name: ca
  secret: {secretName: {{ quote .secret }}, items: [{key: {{ quote .key }}, path: ca.crt}]}
{{- end }}
{{- end }}
{{- end -}}

{{/* The ports and probes of gitshelf-operator. Takes nothing. */}}
{{- define "gitshelf.health" -}}
ports:
  - {name: metrics, containerPort: 8080}
  - {name: health, containerPort: 8081}
startupProbe:
  httpGet: {path: /healthz, port: health}
  periodSeconds: 1
  failureThreshold: 300
readinessProbe:
  httpGet: {path: /readyz, port: health}
  periodSeconds: 3
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /healthz, port: health}
  timeoutSeconds: 5
  failureThreshold: 6
{{- end -}}

{{/* A ServiceAccount, bound to the ClusterRole of the same name in the namespaces that the chart serves. */}}
{{- define "gitshelf.account" -}}
{{- $root := first . -}}
{{- $name := printf "%s-%s" (include "gitshelf.name" $root) (last .) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote $root.Release.Namespace }}
  labels: {{- include "gitshelf.labels" . | nindent 4 }}
{{- range $root.Values.namespaces | default (list "") }}
---
{{ include "gitshelf.binding" (dict "this" $ "name" (ternary $name (print $name "-sandboxes") (empty .)) "role" $name "namespace" .) }}
{{- end }}
{{- end -}}

{{/* Binds a component's account to a ClusterRole. Takes a dict of this, name, role and namespace, which is empty for all. */}}
{{- define "gitshelf.binding" -}}
{{- $root := first .this -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}RoleBinding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "gitshelf.labels" .this | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .role }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "gitshelf.name" $root }}-{{ last .this }}, namespace: {{ quote $root.Release.Namespace }}}
{{- end -}}
