# understudy over HTTP, with Ollama. Settings are in .env; see .env.example and docs/how-to/compose.md.
name: understudy

x-understudy: &understudy
  image: understudy
  pull_policy: never
  user: ${PROJECT_OWNER:-1000:1000}
  group_add: ["${DOCKER_SOCKET_GID:?set it in .env to the group of the engine's socket}"]
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-socket: &socket
  type: bind
  source: ${DOCKER_SOCKET:-/var/run/docker.sock}
  target: /var/run/docker.sock

# It publishes no port: Ollama has no token of its own.
x-ollama: &ollama
  image: ${OLLAMA_IMAGE:-ollama/ollama}
  environment:
    OLLAMA_NO_CLOUD: "1"
  volumes: [models:/root/.ollama]
  networks:
    default:
      aliases: [ollama]
  healthcheck:
    test: [CMD, ollama, list]
    interval: 5s
    retries: 24
  restart: unless-stopped

services:
  understudy:
    <<: *understudy
    environment:
      UNDERSTUDY_HTTP_TOKEN: ${UNDERSTUDY_HTTP_TOKEN:?set it in .env to the output of openssl rand -hex 32}
      ALLOWED_HOSTS: understudy,${ALLOWED_HOSTS:-}
      UNDERSTUDY_WRITE_MODE: ${WRITE_MODE:-propose}
      UNDERSTUDY_SANDBOX_IMAGE: understudy-${TOOLCHAIN:-base}
      UNDERSTUDY_DEFAULT_MODEL: ${MODEL:?set it in .env to a model for Ollama to pull}
      OLLAMA_HOST: ollama:11434
    ports: ["${LISTEN:-127.0.0.1:3000}:3000"]
    # At its own path, so that the paths in results hold on the host.
    working_dir: ${PROJECT:?set it in .env to the project's absolute path}
    volumes:
      - {type: bind, source: "${PROJECT}", target: "${PROJECT}"}
      - state:/state
      - *socket
    depends_on:
      image: {condition: service_completed_successfully}
      model: {condition: service_completed_successfully}
    stop_grace_period: 30s
    restart: unless-stopped

  # The review bot. See docs/how-to/review-service.md.
  review:
    <<: *understudy
    profiles: [review]
    command: [review, serve, --config, /etc/review.yaml]
    environment:
      UNDERSTUDY_HTTP_TOKEN: ${UNDERSTUDY_HTTP_TOKEN}
      UNDERSTUDY_WEBHOOK_SECRET: ${WEBHOOK_SECRET:-}
      GITHUB_TOKEN: ${REVIEW_GITHUB_TOKEN:-}
      GITEA_TOKEN: ${REVIEW_GITEA_TOKEN:-}
      ALLOWED_HOSTS: review,${ALLOWED_HOSTS:-}
      UNDERSTUDY_SANDBOX_IMAGE: understudy-${TOOLCHAIN:-base}
      UNDERSTUDY_DEFAULT_MODEL: ${MODEL}
      OLLAMA_HOST: ollama:11434
    ports: ["${REVIEW_LISTEN:-127.0.0.1:3001}:3000"]
    volumes:
      - {type: bind, source: "${REVIEW_CONFIG:-./review.yaml}", target: /etc/review.yaml, read_only: true}
      - reviews:/state
      - *socket
    depends_on:
      image: {condition: service_completed_successfully}
      model: {condition: service_completed_successfully}
    stop_grace_period: 30s
    restart: unless-stopped

  # Builds the image that commands run in, and exits.
  image:
    <<: *understudy
    build: .
    command: [images, build, "${TOOLCHAIN:-base}"]
    volumes: [state:/state, *socket]
    network_mode: none
    healthcheck: {disable: true}

  # Pulls the model if Ollama lacks it, and exits.
  model:
    image: ${OLLAMA_IMAGE:-ollama/ollama}
    entrypoint: [sh, -c, 'ollama show "$$0" >/dev/null 2>&1 || ollama pull "$$0"', "${MODEL}"]
    environment:
      OLLAMA_HOST: ollama:11434
    depends_on:
      ollama-gpu: {condition: service_healthy, required: false}
      ollama-cpu: {condition: service_healthy, required: false}

  ollama-gpu:
    <<: *ollama
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, capabilities: [gpu], device_ids: ["${GPU_UUID:-GPU_UUID-is-not-set-in-.env}"]}

  ollama-cpu:
    <<: *ollama
    profiles: [cpu]

volumes:
  models:
  reviews:
  state:
