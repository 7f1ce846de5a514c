{{- with .Values.ollama }}
{{- if .enabled }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $.Release.Name }}-ollama
  labels: {{- include "understudy.labels" (list $ "ollama") | nindent 4 }}
spec: {{- include "understudy.claim" .storage | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-ollama
  labels: {{- include "understudy.labels" (list $ "ollama") | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "understudy.labels" (list $ "ollama") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "understudy.labels" (list $ "ollama") | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {{- include "understudy.podSecurity" $ | nindent 8 }}
      runtimeClassName: {{ toJson .runtimeClassName }}
      nodeSelector: {{ toJson .nodeSelector }}
      tolerations: {{ toJson .tolerations }}
      imagePullSecrets:
        {{- range $.Values.imagePullSecrets }}
        - name: {{ quote . }}
        {{- end }}
      containers:
        - name: ollama
          image: {{ quote .image }}
          command:
            - sh
            - -ec
            - |
              trap exit TERM
              ollama serve &
              until ollama list >/dev/null 2>&1; do kill -0 $!; sleep 1; done
              ollama show "$MODEL" >/dev/null 2>&1 || ollama pull "$MODEL"
              wait $!
          env:
            - {name: HOME, value: /home/ollama}
            - {name: MODEL, value: {{ required "ollama.model must name a model to pull" .model | quote }}}
            - {name: OLLAMA_HOST, value: "0.0.0.0:11434"}
            - {name: OLLAMA_NO_CLOUD, value: "1"}
          ports:
            - {name: http, containerPort: 11434}
          readinessProbe: {exec: {command: [sh, -c, 'ollama show "$MODEL"']}, timeoutSeconds: 10}
          resources: {{ toJson .resources }}
          securityContext: {{- include "understudy.containerSecurity" $ | nindent 12 }}
          volumeMounts:
            - {name: home, mountPath: /home/ollama}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: home, persistentVolumeClaim: {claimName: {{ $.Release.Name }}-ollama}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-ollama
  labels: {{- include "understudy.labels" (list $ "ollama") | nindent 4 }}
spec:
  selector: {{- include "understudy.labels" (list $ "ollama") | nindent 4 }}
  ports:
    - {name: http, port: 11434, targetPort: http}
---
# Ollama has no password.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.Release.Name }}-ollama
  labels: {{- include "understudy.labels" (list $ "ollama") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "understudy.labels" (list $ "ollama") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "understudy.labels" (list $ "bot") | nindent 14 }}
{{- end }}
{{- end }}
