{{- if .Values.cache.enabled }}
{{- $name := printf "%s-cache" (include "gitshelf.name" .) }}
{{- $this := list . "cache" }}
{{- $path := .Values.cache.hostPath }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "gitshelf.selector" $this | nindent 6 }}
  template:
    metadata: {{- include "gitshelf.podMetadata" $this | nindent 6 }}
    spec:
      {{- include "gitshelf.pod" $this | nindent 6 }}
      # The pod's first process then reaps what a killed git leaves behind.
      shareProcessNamespace: true
      # The kubelet makes hostPath folders as root.
      securityContext: {runAsUser: 0, runAsGroup: 0}
      containers:
        - {{- include "gitshelf.container" $this | nindent 10 }}
          command: [gitshelf-operator, cache]
          args:
            - --node=$(NODE_NAME)
            - {{ print "--cache-dir=" $path | quote }}
            {{- include "gitshelf.caFlag" . | nindent 12 }}
            {{- include "gitshelf.items" .Values.cache.extraArgs | indent 12 }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- include "gitshelf.items" .Values.cache.env | indent 12 }}
          {{- include "gitshelf.health" . | nindent 10 }}
          volumeMounts:
            - {name: cache, mountPath: {{ quote $path }}}
            {{- include "gitshelf.mounts" . | nindent 12 }}
      volumes:
        - name: cache
          hostPath: {path: {{ quote $path }}, type: DirectoryOrCreate}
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
  - {apiGroups: [gitshelf.dev], resources: [repos], verbs: [get, list, watch]}
  - {apiGroups: [gitshelf.dev], resources: [repos/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  # A Repo may name any Secret of its namespace.
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
{{- end }}
