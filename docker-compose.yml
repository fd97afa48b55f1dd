# The whole service on one Docker host. It needs three secrets in .env: see docs/cluster.md.
name: resweep

x-resweep: &resweep
  build: .
  init: true
  restart: unless-stopped

x-node: &node
  <<: *resweep
  # Ray's object store. Pages that are never used cost nothing.
  shm_size: 4gb
  healthcheck:
    # The file is there while the node or dispatcher is part of a cluster.
    test: ["CMD-SHELL", "ls $${TMPDIR:-/tmp}/resweep-ray-*/ready"]
    interval: 5s
    start_period: 60s

x-database-access: &database-access
  RESWEEP_DATABASE_URL: postgresql://resweep@postgres/resweep
  # Apart from the URL, so that it may hold any character.
  PGPASSWORD: &database-password ${POSTGRES_PASSWORD:?put a secret in .env}

x-cluster-access: &cluster-access
  RESWEEP_RAY_TOKEN: ${RESWEEP_RAY_TOKEN:?put a secret in .env}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: resweep
      POSTGRES_DB: resweep
      POSTGRES_PASSWORD: *database-password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's first, temporary server answers on its socket.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=resweep"]
      interval: 2s
      start_period: 60s

  head:
    <<: *node
    command: ["resweep", "worker", "--head", "--cpus", "0"]
    environment: *cluster-access

  worker:
    <<: *node
    command: ["resweep", "worker", "--ray-address", "head:6379"]
    environment:
      <<: *cluster-access
      # For each worker. Left empty, each one takes all the CPUs and free memory that it sees.
      RESWEEP_CPUS: ${RESWEEP_CPUS:-}
      RESWEEP_MEMORY: ${RESWEEP_MEMORY:-}
    volumes:
      - kernels:/var/cache/resweep
    depends_on:
      head: {condition: service_healthy}

  dispatcher:
    <<: *node
    command: ["resweep", "dispatcher", "--ray-address", "head:6379"]
    environment:
      <<: [*database-access, *cluster-access]
    depends_on:
      head: {condition: service_healthy}
      postgres: {condition: service_healthy}

  api:
    <<: *resweep
    command: ["resweep", "serve", "--api-only", "--host", "0.0.0.0"]
    environment:
      <<: *database-access
      RESWEEP_TOKEN: ${RESWEEP_TOKEN:?put a secret in .env}
    ports:
      - "${RESWEEP_PORT:-8642}:8642"
    healthcheck:
      test:
        - CMD
        - python
        - -c
        # Unlike urllib, it ignores the proxy that Docker may name in every container.
        - |
          import http.client
          api = http.client.HTTPConnection("127.0.0.1", 8642)
          api.request("GET", "/healthz")
          assert api.getresponse().status == 200
      interval: 5s
      start_period: 60s
    depends_on:
      postgres: {condition: service_healthy}

volumes:
  database:
  kernels:
