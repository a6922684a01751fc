# See docs/docker.md.
name: vanet-bridge

x-image: &image
  build: &build
    context: ..
    dockerfile: docker/Dockerfile
    target: headless
    args:
      BASE: ${BASE:-debian:bookworm-slim}
  user: ${HOST_UID:-1000}:${HOST_GID:-1000}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-with-files: &with-files
  <<: *image
  volumes:
    # A folder that Docker made would belong to root, so both must exist.
    - type: bind
      source: ${WORK:-..}
      target: /work
      bind: {create_host_path: false}
    - type: bind
      source: ${VANET_BRIDGE_MAPS:-../maps}
      target: /maps
      read_only: true
      bind: {create_host_path: false}
    - cache:/cache

services:
  experiment:
    <<: *with-files
    command: [vanet-bridge, sweep, "${EXPERIMENT:-quick}"]

  scheduler:
    <<: *image
    profiles: [dask]
    networks: [cluster]
    command: [dask, scheduler, --host, scheduler, --port, "8786", --no-dashboard]

  worker:
    <<: *image
    profiles: [dask]
    networks: [cluster]
    depends_on: [scheduler]
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --no-dashboard]

  dask-experiment:
    <<: *with-files
    profiles: [dask]
    networks: [cluster, default]
    depends_on: [scheduler, worker]
    command: [vanet-bridge, sweep, "${EXPERIMENT:-quick}", --scheduler, "tcp://scheduler:8786", --out, "${OUT:-results/dask}"]

  gui:
    <<: *with-files
    build:
      <<: *build
      target: gui
    profiles: [gui]
    environment:
      GUI_PORT: ${GUI_PORT:-6080}
    ports: ["127.0.0.1:${GUI_PORT:-6080}:6080"]
    command: [vanet-bridge, run, "${SCENARIO:-berlin}", --gui, --engine, "${ENGINE:-sdpc}", --duration, "${DURATION:-3600}"]

networks:
  # Whoever reaches a Dask port can run code, so this network has no way in or out.
  cluster:
    internal: true

volumes:
  cache:
