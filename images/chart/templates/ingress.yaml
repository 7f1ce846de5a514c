{{- with .Values.ingress }}
{{- if .host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $.Release.Name | quote }}
  labels: {{- include "understudy.labels" (list $ "bot") | nindent 4 }}
  annotations: {{ toJson .annotations }}
spec:
  ingressClassName: {{ toJson .className }}
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - {path: /webhook, pathType: Exact, backend: {service: {name: {{ quote $.Release.Name }}, port: {name: http}}}}
{{- end }}
{{- end }}
