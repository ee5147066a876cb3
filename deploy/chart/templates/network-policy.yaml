{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- range $component := list "server" "operator" "cache" }}
{{- if (get $.Values $component).enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "gitshelf.name" $ }}-{{ $component }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "gitshelf.labels" (list $ $component) | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "gitshelf.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  {{- if eq $component "server" }}
  ingress:
    # Port 9 is open so that the Ingress is refused at once for /metrics, and does not wait.
    - ports: [{port: http}, {port: ssh}{{ if $.Values.ingress.enabled }}, {port: 9}{{ end }}]
      {{- with $policy.serverFrom }}
      from:
        - podSelector:
            matchLabels: {{- include "gitshelf.selector" (list $ "operator") | nindent 14 }}
        {{- include "gitshelf.items" (concat . $policy.metricsFrom) | indent 8 }}
      {{- end }}
  {{- else if $policy.metricsFrom }}
  ingress:
    - ports: [{port: metrics}]
      from: {{ toJson $policy.metricsFrom }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
