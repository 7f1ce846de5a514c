apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-sandboxes
  labels: {{- include "understudy.labels" (list . "bot") | nindent 4 }}
spec:
  podSelector: {matchLabels: {understudy/role: sandbox}}
  policyTypes: [Ingress, Egress]
  ingress:
    - {ports: [{port: 47833}], from: [{podSelector: {matchLabels: {understudy/role: beacon}}}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-beacons
  labels: {{- include "understudy.labels" (list . "bot") | nindent 4 }}
spec:
  podSelector: {matchLabels: {understudy/role: beacon}}
  policyTypes: [Ingress, Egress]
  ingress: [{ports: [{port: 47833}]}]
  egress: [{ports: [{port: 47833}]}]
