# Neo4j for Coterie, in place of the server that Coterie runs itself. See docs/database.md.
#
#   docker compose up --wait                       Neo4j
#   docker compose --profile cluster up --wait     Neo4j, a Dask scheduler and two workers
#
# NEO4J_PASSWORD comes from the environment or from .env, and has no default.

name: coterie

x-dask: &dask
  profiles: [cluster]
  build:
    context: .
    dockerfile_inline: |
      FROM python:${PYTHON_VERSION:-3.11}-slim
      COPY pyproject.toml README.md LICENSE /source/
      COPY engine /source/engine
      COPY cypher /source/cypher
      RUN pip install --no-cache-dir "/source[cluster]" && useradd --create-home coterie
      USER coterie
      WORKDIR /home/coterie
  init: true

services:
  neo4j:
    image: neo4j:5.26.30-community
    # The image's own NEO4J_AUTH stops at a password that holds a slash, and prints it.
    entrypoint:
      - tini
      - -g
      - --
      - bash
      - -ec
      - |
        su-exec neo4j:neo4j neo4j-admin dbms set-initial-password -- "$$PASSWORD"
        unset PASSWORD
        exec /startup/docker-entrypoint.sh neo4j
    # No env_file: the image would take NEO4J_URI and its like for server settings.
    environment:
      PASSWORD: ${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to a password of 8 or more characters}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_memory_heap_max__size: ${HEAP_SIZE:-4g}
      NEO4J_server_memory_pagecache_size: ${PAGE_CACHE_SIZE:-2g}
    ports:
      - 127.0.0.1:${BOLT_PORT:-7687}:7687
      - 127.0.0.1:${HTTP_PORT:-7474}:7474
    volumes:
      - data:/data
    healthcheck:
      # HTTP opens after Bolt does, and asking it takes no password.
      test: [CMD, wget, --quiet, --output-document=/dev/null, "http://127.0.0.1:7474"]
      interval: 5s
      timeout: 5s
      retries: 5
      start_period: 120s
    stop_grace_period: 60s

  scheduler:
    <<: *dask
    command: [dask, scheduler, --port, "8786", --no-dashboard]
    ports:
      - 127.0.0.1:${SCHEDULER_PORT:-8786}:8786
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8786))"]
      interval: 5s
      start_period: 60s

  worker:
    <<: *dask
    command: [dask, worker, "tcp://scheduler:8786", --no-dashboard]
    # Workers read their shards from Neo4j, which has another address inside this network.
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:-}
    deploy:
      replicas: ${WORKERS:-2}
    depends_on:
      neo4j: { condition: service_healthy }
      scheduler: { condition: service_healthy }

volumes:
  data:
