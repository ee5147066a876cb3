{{- if .Values.cache.enabled }}
{{- $name := printf "%s-cache" (include "gitshelf.name" .) }}
{{- $this := list . "cache" }}
{{- $path := .Values.cache.hostPath }}
{{- $kubelet := .Values.cache.kubeletDir }}
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: cache.gitshelf.dev
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
spec:
  attachRequired: false
  # The kubelet then says which pod a volume is for.
  podInfoOnMount: true
  volumeLifecycleModes: [Ephemeral]
  # A cache is shared, so the kubelet must not give it to one pod's group.
  fsGroupPolicy: None
---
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
      securityContext: {runAsUser: 0, runAsGroup: 0}
      containers:
        - {{- include "gitshelf.container" $this | nindent 10 }}
          command: [gitshelf-operator, cache]
          args:
            - --node=$(NODE_NAME)
            - {{ print "--cache-dir=" $path | quote }}
            - {{ print "--kubelet-dir=" $kubelet | quote }}
            - --budget={{ .Values.cache.budget }}
            {{- include "gitshelf.namespaceFlags" . | indent 12 }}
            {{- include "gitshelf.caFlag" . | nindent 12 }}
            {{- include "gitshelf.items" .Values.cache.extraArgs | indent 12 }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- include "gitshelf.items" .Values.cache.env | indent 12 }}
          {{- include "gitshelf.health" . | nindent 10 }}
          volumeMounts:
            - {name: cache, mountPath: {{ quote $path }}, mountPropagation: Bidirectional}
            - {name: pods, mountPath: {{ print $kubelet "/pods" | quote }}, mountPropagation: Bidirectional}
            - {name: plugins, mountPath: {{ print $kubelet "/plugins_registry" | quote }}}
            {{- include "gitshelf.mounts" . | nindent 12 }}
      volumes:
        - name: cache
          hostPath: {path: {{ quote $path }}, type: DirectoryOrCreate}
        - name: pods
          hostPath: {path: {{ print $kubelet "/pods" | quote }}, type: Directory}
        - name: plugins
          hostPath: {path: {{ print $kubelet "/plugins_registry" | quote }}, type: Directory}
        {{- include "gitshelf.volumes" . | nindent 8 }}
---
{{ include "gitshelf.account" $this }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
# It has no right to a Secret. The operator grants it those that each namespace's Repos name.
rules:
  - {apiGroups: [gitshelf.dev], resources: [repos, attachments], verbs: [get, list, watch]}
  - {apiGroups: [gitshelf.dev], resources: [repos/status, attachments/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
{{- end }}
