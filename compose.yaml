# Untried: this file has not been run. See docs/deployment.md.
#   POSTGRES_PASSWORD=… KEELSON_TOKEN=… OPENAI_API_KEY=… docker compose up --build --scale worker=3
x-keelson: &keelson
  build: .
  # Reaps what the agent's commands leave behind.
  init: true
  restart: unless-stopped
  # Longer than gateway.drainMs.
  stop_grace_period: 40s
  depends_on:
    database:
      condition: service_healthy
  environment:
    KEELSON_DATABASE_URL: postgres://keelson:${POSTGRES_PASSWORD:?set a password of letters and digits}@database/keelson
    KEELSON_TOKEN: ${KEELSON_TOKEN:?set the token that clients will send}
    ANTHROPIC_API_KEY:
    GEMINI_API_KEY:
    OPENAI_API_KEY:
  volumes:
    - workspace:/workspace

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: keelson
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "keelson"]
      interval: 2s
      retries: 30
    volumes:
      - database:/var/lib/postgresql/data

  gateway:
    <<: *keelson
    command: ["serve", "--host", "0.0.0.0", "--no-worker"]
    ports:
      - "127.0.0.1:8787:8787"

  worker:
    <<: *keelson
    command: ["worker"]

volumes:
  database:
  workspace:
