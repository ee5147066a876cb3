{{- if .Values.serviceMonitor.enabled }}
{{- $monitor := .Values.serviceMonitor }}
{{- range $component := list "server" "operator" "cache" }}
{{- if (get $.Values $component).enabled }}
{{- $name := printf "%s-%s" (include "gitshelf.name" $) $component }}
{{- $this := list $ $component }}
{{- if ne $component "server" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "gitshelf.selector" $this | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- merge (include "gitshelf.labels" $this | fromYaml) $monitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "gitshelf.selector" $this | nindent 6 }}
  endpoints:
    - port: {{ ternary "http" "metrics" (eq $component "server") }}
      interval: {{ $monitor.interval }}
      {{- if eq $component "cache" }}
      {{- /* The dashboard and the alerts name a node by its instance, which would be the pod's address. */}}
      relabelings: [{action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}]
      {{- end }}
      {{- if and (eq $component "server") $.Values.server.tlsSecret }}
      scheme: https
      {{- /* Prometheus connects to the pod's address, which no certificate names. */}}
      {{- $host := regexReplaceAll ":[0-9]+$" (urlParse (include "gitshelf.inClusterURL" $)).host "" }}
      tlsConfig: {{ mergeOverwrite (dict "serverName" $host) $monitor.tlsConfig | toJson }}
      {{- end }}
{{- end }}
{{- end }}
{{- end }}
