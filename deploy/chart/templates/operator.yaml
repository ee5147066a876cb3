{{- if .Values.operator.enabled }}
{{- $name := printf "%s-operator" (include "gitshelf.name" .) }}
{{- $this := list . "operator" }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "gitshelf.selector" $this | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels: {{- include "gitshelf.selector" $this | nindent 6 }}
  template:
    metadata: {{- include "gitshelf.podMetadata" $this | nindent 6 }}
    spec:
      {{- include "gitshelf.pod" $this | nindent 6 }}
      securityContext: {{- include "gitshelf.nonRoot" . | nindent 8 }}
      containers:
        - {{- include "gitshelf.container" $this | nindent 10 }}
          command: [gitshelf-operator, controller]
          args:
            - {{ print "--image=" (include "gitshelf.image" .) | quote }}
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            {{- range .Values.image.pullSecrets }}
            - --image-pull-secret={{ . }}
            {{- end }}
            - --cache-account={{ .Release.Namespace }}/{{ include "gitshelf.name" . }}-cache
            - {{ print "--cache-selector=app.kubernetes.io/component=cache,app.kubernetes.io/instance=" .Release.Name | quote }}
            - --identity-file=/var/run/gitshelf/token
            - {{ print "--pod-template=" (toJson .Values.sandboxes.podTemplate) | replace "$" "$$" | quote }}
            - {{ print "--publisher-env=" (toJson .Values.sandboxes.publisherEnv) | replace "$" "$$" | quote }}
            {{- include "gitshelf.namespaceFlags" . | indent 12 }}
            - {{ print "--server-url=" (include "gitshelf.inClusterURL" .) | quote }}
            {{- include "gitshelf.caFlag" . | nindent 12 }}
            {{- include "gitshelf.items" .Values.operator.extraArgs | indent 12 }}
          env: {{ toJson .Values.operator.env }}
          {{- include "gitshelf.health" . | nindent 10 }}
          volumeMounts:
            - {name: identity, mountPath: /var/run/gitshelf, readOnly: true}
            {{- include "gitshelf.mounts" . | nindent 12 }}
      volumes:
        - name: identity
          projected: {sources: [{serviceAccountToken: {audience: gitshelf, expirationSeconds: 600, path: token}}]}
        {{- include "gitshelf.volumes" . | nindent 8 }}
---
{{ include "gitshelf.account" $this }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
rules:
  - {apiGroups: [gitshelf.dev], resources: [sandboxes], verbs: [get, list, watch, update, patch, delete]}
  - {apiGroups: [gitshelf.dev], resources: [attachments], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [gitshelf.dev], resources: [sandboxes/status, repos/status], verbs: [update, patch]}
  - {apiGroups: [gitshelf.dev], resources: [sandboxes/finalizers], verbs: [update]}
  - {apiGroups: [gitshelf.dev], resources: [repos], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete, patch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
  # It writes each sandbox's token, and reads only the token that it mints those with.
  - {apiGroups: [""], resources: [secrets], verbs: [create, update]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [gitshelf-service-token], verbs: [get]}
  # With these it lets the cache agents read the Secrets that Repos name.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    resourceNames: [gitshelf-cache-credentials]
    verbs: [create, patch, delete, escalate, bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-nodes
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
---
{{ include "gitshelf.binding" (dict "this" $this "name" (print $name "-nodes") "role" (print $name "-nodes") "namespace" "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
  # The cache agents' pods.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
