# The service, PostgreSQL and a TLS proxy on one host. See docs/deployment.md.
# The service runs as user 10001, which must be able to read settings/. Restart `riskcards` after
# changing the settings, and `proxy` after renewing the certificate. PostgreSQL takes its password
# from .env on its first start only.
name: riskcards

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # rotates, unlike the default

services:
  riskcards:
    <<: *service
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      RISKCARDS_PUBLIC_URL: ${RISKCARDS_PUBLIC_URL:?set it in deploy/.env}
      RISKCARDS_SECRET_KEY: ${RISKCARDS_SECRET_KEY:?set it in deploy/.env}
      RISKCARDS_METRICS_TOKEN: ${RISKCARDS_METRICS_TOKEN:-}
      RISKCARDS_DATABASE_URL: postgresql://riskcards@postgres/riskcards
      PGPASSWORD: ${PGPASSWORD:?set it in deploy/.env}
    volumes: ["./settings:/etc/riskcards:ro"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 20s
    networks: [default, store]
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    <<: *service
    image: postgres:17
    environment:
      POSTGRES_USER: riskcards
      POSTGRES_PASSWORD: ${PGPASSWORD:?set it in deploy/.env}
    volumes: ["store:/var/lib/postgresql/data"]
    networks: [store]
    healthcheck:
      # Over TCP, which stays closed until the first start has finished creating the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, riskcards]
      interval: 5s
      retries: 12

  proxy:
    <<: *service
    image: caddy:2
    ports: ["443:8443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - ./tls:/etc/caddy/tls:ro
    cap_drop: [ALL]
    # The image's binary asks for the first; the second reads a key that only its owner may.
    cap_add: [NET_BIND_SERVICE, DAC_OVERRIDE]
    depends_on: [riskcards]

networks:
  store:
    internal: true

volumes:
  store:
