apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-isolation
  labels: {{- include "understudy.labels" (list . "bot") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {understudy/role: sandbox}
  policyTypes: [Ingress, Egress]
