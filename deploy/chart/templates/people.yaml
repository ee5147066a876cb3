{{- if .Values.operator.enabled }}
# For whoever runs `gitshelf up`. Bind it in one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "gitshelf.name" . }}-up
  labels: {{- include "gitshelf.labels" (list . "operator") | nindent 4 }}
rules:
  - {apiGroups: [gitshelf.dev], resources: [repos], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  - {apiGroups: [gitshelf.dev], resources: [sandboxes], verbs: [list]}
  # It copies keys from the Secrets that gitshelf.yaml names.
  - {apiGroups: [""], resources: [secrets], verbs: [get, create, update, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, update]}
---
# For whoever creates and uses workspaces. Bind it in one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "gitshelf.name" . }}-workspaces
  labels: {{- include "gitshelf.labels" (list . "operator") | nindent 4 }}
rules:
  - {apiGroups: [gitshelf.dev], resources: [sandboxes], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  - {apiGroups: [gitshelf.dev], resources: [repos], verbs: [get, list, watch, create, update, patch]}
  - {apiGroups: [""], resources: [configmaps, pods, pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
{{- end }}
