{{- if .Values.httpRoute.enabled }}
{{- $name := include "gitshelf.name" . }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" (list . "server") | nindent 4 }}
spec:
  parentRefs: {{ toJson .Values.httpRoute.parentRefs }}
  hostnames: [{{ quote .Values.httpRoute.host }}]
  rules:
    # A rule with no backend is answered by the Gateway itself, with an error.
    - matches: [{path: {type: Exact, value: /metrics}}]
    - backendRefs: [{name: {{ $name }}, port: {{ .Values.server.service.port }}}]
      # A push is one long request, and a clone or an event stream one long answer.
      timeouts: {request: 0s}
{{- end }}
