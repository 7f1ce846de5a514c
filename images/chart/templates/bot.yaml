apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "understudy.labels" (list . "bot") | nindent 4 }}
data:
  config.json: {{ include "understudy.config" . | toJson }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "understudy.labels" (list . "bot") | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec: {{- include "understudy.claim" .Values.storage | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "understudy.labels" (list . "bot") | nindent 4 }}
spec:
  # The queue is in SQLite, so two must never run at once.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "understudy.labels" (list . "bot") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "understudy.labels" (list . "bot") | nindent 8 }}
      annotations:
        understudy/config: {{ include "understudy.config" . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      enableServiceLinks: false
      securityContext: {{- include "understudy.podSecurity" . | nindent 8 }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      imagePullSecrets:
        {{- range .Values.imagePullSecrets }}
        - name: {{ quote . }}
        {{- end }}
      containers:
        - name: bot
          image: {{ required "image must name understudy's own, as its Dockerfile builds it" .Values.image | quote }}
          args: [review, serve, --config, /etc/understudy/config.json, "0.0.0.0:3000"]
          envFrom:
            - secretRef: {name: {{ required "secret must name one with the forge's token and the webhooks' secret" .Values.secret | quote }}}
          env:
            # Pods that cover the same home folder can serve any clone in it, and so can be kept warm.
            - {name: HOME, value: /home/understudy}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: ALLOWED_HOSTS, value: "localhost,$(POD_IP),{{ .Release.Name }},{{ .Release.Name }}.{{ .Release.Namespace }}.svc"}
            {{- if .Values.ollama.enabled }}
            - {name: OLLAMA_HOST, value: "{{ .Release.Name }}-ollama:11434"}
            - {name: UNDERSTUDY_DEFAULT_MODEL, value: {{ quote .Values.ollama.model }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 3000}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 1, failureThreshold: 120}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 10}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 10}
          resources: {{ toJson .Values.resources }}
          securityContext: {{- include "understudy.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: home, mountPath: /home/understudy}
            - {name: config, mountPath: /etc/understudy}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: home, persistentVolumeClaim: {claimName: {{ .Release.Name | quote }}}}
        - {name: config, configMap: {name: {{ .Release.Name | quote }}}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "understudy.labels" (list . "bot") | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "understudy.labels" (list . "bot") | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
