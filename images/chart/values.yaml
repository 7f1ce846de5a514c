# The image that the Dockerfile builds, in a registry that the cluster can pull from. It is required.
image: ""
# Names of secrets, for that image and for sandbox.image.
imagePullSecrets: []

# A secret of yours in the namespace, whose keys become variables. It is required.
# It needs UNDERSTUDY_WEBHOOK_SECRET, and GITEA_TOKEN or GITHUB_TOKEN. With UNDERSTUDY_HTTP_TOKEN, /metrics can be read.
secret: ""

# understudy's config. It needs review.forge, review.repos and sandbox.image. The chart sets sandbox.backend.
config:
  review:
    max_reviews: 8
    max_per_repo: 8
  sandbox:
    prestart: 2

# The state and the clones.
storage:
  size: 20Gi
  className: null

service:
  type: ClusterIP
  port: 3000

# With a host, an Ingress passes on /webhook, and nothing else.
ingress:
  host: ""
  className: null
  tlsSecret: ""
  annotations: {}

# These are for the bot's own pod. Those for the checks are under config.sandbox.
resources:
  requests: {cpu: 200m, memory: 256Mi}
  limits: {memory: 2Gi}
nodeSelector: {}
tolerations: []

# Ollama, for the bot alone. It pulls its model at its first start.
ollama:
  enabled: false
  image: ollama/ollama:0.24.0
  model: ""
  runtimeClassName: null
  resources:
    limits: {nvidia.com/gpu: 1}
  nodeSelector: {}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  storage:
    size: 50Gi
    className: null
