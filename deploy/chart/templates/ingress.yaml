{{- if .Values.ingress.enabled }}
{{- $name := include "gitshelf.name" . }}
{{- $ingress := .Values.ingress }}
{{- /* A push is one long request of any size, and a clone or an event stream one long answer. */}}
{{- $annotations := dict }}
{{- range $key, $value := dict "proxy-body-size" "0" "proxy-request-buffering" "off" "proxy-buffering" "off" "proxy-http-version" "1.1"
  "proxy-read-timeout" "3600" "proxy-send-timeout" "3600" "backend-protocol" (include "gitshelf.scheme" . | upper) }}
{{- $_ := set $annotations (print "nginx.ingress.kubernetes.io/" $key) $value }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" (list . "server") | nindent 4 }}
  annotations: {{- mergeOverwrite $annotations $ingress.annotations | toYaml | nindent 4 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - path: /metrics
            pathType: Exact
            backend: {service: {name: {{ $name }}-closed, port: {name: closed}}}
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ $name }}, port: {name: http}}}
---
# An Ingress cannot deny a path, so /metrics leads to a port on which nothing listens. A Service
# without endpoints would not do: some controllers drop its rule, and "/" would then match.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-closed
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" (list . "server") | nindent 4 }}
spec:
  selector: {{- include "gitshelf.selector" (list . "server") | nindent 4 }}
  publishNotReadyAddresses: true
  ports:
    - {name: closed, port: 9}
{{- end }}
