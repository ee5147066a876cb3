{{- /* What must outlive the release: the volume, and the key without which it cannot be read. */ -}}
{{- if .Values.server.enabled }}
{{- $name := include "gitshelf.name" . }}
{{- $volume := .Values.server.volume }}

{{- if not .Values.server.existingSecret }}
{{- /* Without a cluster, lookup finds nothing at all. */}}
{{- if not (or (lookup "v1" "ServiceAccount" .Release.Namespace "default") (lookup "v1" "Namespace" "" "kube-system")) }}
{{- fail "Helm cannot see the cluster, so each rendering would replace the master key\nfix: set server.existingSecret to a Secret with admin-token and master-key, or use --dry-run=server" }}
{{- end }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- if and (not (get $kept "master-key")) (lookup "v1" "PersistentVolumeClaim" .Release.Namespace $name) }}
{{- fail (printf "the volume claim %q exists, but no Secret of that name has its master key\nfix: restore the Secret, or set server.existingSecret to one that has the key" $name) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" (list . "server") | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
data:
  admin-token: {{ get $kept "admin-token" | default (randAlphaNum 48 | b64enc) | quote }}
  master-key: {{ get $kept "master-key" | default (randBytes 32 | b64enc) | quote }}
{{- end }}

{{- if not (or $volume.existingClaim .Values.server.database.existingSecret) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" (list . "server") | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote $volume.size }}}
{{- end }}
{{- end }}
