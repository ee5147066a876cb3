{{- $name := include "gitshelf.name" . }}
{{- $labels := include "gitshelf.labels" (list . "operator") | fromYaml }}
{{- if .Values.alerts.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (deepCopy $labels) .Values.alerts.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (deepCopy $labels) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  gitshelf.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
