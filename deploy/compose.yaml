# Statewell on Postgres, watched by Prometheus: docker compose -f deploy/compose.yaml up --build
name: statewell

services:
  statewell:
    build: ..
    environment:
      STATEWELL_STORE: postgresql://statewell@postgres/statewell
      PGPASSWORD: ${POSTGRES_PASSWORD:-statewell}
      # Only while the ports are published on loopback. Before you widen them, use STATEWELL_TOKENS instead.
      STATEWELL_ALLOW_ANONYMOUS: "true"
      STATEWELL_MONITOR_KEYS: ${STATEWELL_MONITOR_KEYS:-}
    ports:
      - 127.0.0.1:7411:7411
      - 127.0.0.1:7412:7412
    depends_on:
      postgres:
        condition: service_healthy
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: statewell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-statewell}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that runs during the first set-up listens only on a socket file.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=statewell]
      interval: 2s
      retries: 30
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    restart: unless-stopped

volumes:
  postgres:
  prometheus:
