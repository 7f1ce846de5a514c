{{/* The labels of one part. It takes a list of the context and the part's name. */}}
{{- define "understudy.labels" -}}
app.kubernetes.io/name: understudy
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{/* With containerSecurity, this meets the restricted Pod Security Standard. */}}
{{- define "understudy.podSecurity" -}}
runAsNonRoot: true
runAsUser: 1000
runAsGroup: 1000
fsGroup: 1000
fsGroupChangePolicy: OnRootMismatch # or else each start would open the private folders to the group
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "understudy.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{- define "understudy.claim" -}}
accessModes: [ReadWriteOnce]
resources: {requests: {storage: {{ .size | quote }}}}
{{- if kindIs "string" .className }}
storageClassName: {{ .className | quote }}
{{- end }}
{{- end }}

{{- define "understudy.config" -}}
{{- $_ := required "config.sandbox.image must name the image that checks run in" .Values.config.sandbox.image }}
{{- $_ := required "config.review.forge must be github or gitea" .Values.config.review.forge }}
{{- $_ := required "config.review.repos must list the repositories to review" .Values.config.review.repos }}
{{- $defaults := dict "sandbox" (dict "kubernetes" (dict "image_pull_secrets" .Values.imagePullSecrets)) }}
{{- $fixed := dict "sandbox" (dict "backend" "kubernetes" "kubernetes" (dict "namespace" .Release.Namespace)) }}
{{- mergeOverwrite $defaults (deepCopy .Values.config) $fixed | toPrettyJson }}
{{- end }}
