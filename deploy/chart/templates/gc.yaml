{{- if .Values.gc.enabled }}
{{- $name := printf "%s-gc" (include "gitshelf.name" .) }}
{{- $this := list . "gc" }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
spec:
  schedule: {{ quote .Values.gc.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # A run that hangs would otherwise hold back all later ones.
      activeDeadlineSeconds: 1800
      template:
        metadata: {{- include "gitshelf.podMetadata" $this | nindent 10 }}
        spec:
          {{- include "gitshelf.pod" $this | nindent 10 }}
          restartPolicy: Never
          securityContext: {{- include "gitshelf.nonRoot" . | nindent 12 }}
          containers:
            - {{- include "gitshelf.container" $this | nindent 14 }}
              command: [gitshelf-operator, gc]
              args:
                - --ttl={{ .Values.gc.ttl }}
                {{- include "gitshelf.namespaceFlags" . | indent 16 }}
                {{- include "gitshelf.items" .Values.gc.extraArgs | indent 16 }}
              env: {{ toJson .Values.gc.env }}
              volumeMounts: [{name: tmp, mountPath: /tmp}]
          volumes: [{name: tmp, emptyDir: {}}]
---
{{ include "gitshelf.account" $this }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
rules:
  - {apiGroups: [gitshelf.dev], resources: [repos], verbs: [list, delete]}
  - {apiGroups: [gitshelf.dev], resources: [sandboxes], verbs: [list]}
{{- end }}
