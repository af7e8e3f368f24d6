# A monitored cluster on one machine. docs/compose.md lists the settings.
name: shoal

x-confined: &confined
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  logging:
    driver: json-file
    options: { max-size: 10m }

x-shoal: &shoal
  <<: *confined
  # The scheduler's service builds it.
  image: shoal:compose
  pull_policy: never

x-work-folder: &work-folder
  type: bind
  source: &work ${SHOAL_WORK:-${HOME}}
  target: *work
  bind: { create_host_path: false }

x-health-times: &health-times
  interval: 5s
  timeout: 5s
  start_period: 60s

services:
  scheduler:
    <<: *shoal
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        BASE_IMAGE: ${SHOAL_BASE_IMAGE:-debian:12.12-slim}
        PACKAGES: ${SHOAL_PACKAGES:-}
        USER_ID: ${SHOAL_UID:-1000}
        GROUP_ID: ${SHOAL_GID:-1000}
    command:
      - scheduler
      - --dir=/var/lib/shoal
      - --worker-access=/var/lib/shoal-enrolment/worker.access
      - --config=/etc/shoal/cluster.toml
      - --listen=0.0.0.0:7400
      - --advertise=scheduler
      - --metrics=0.0.0.0:9400
    ports: ["127.0.0.1:${SHOAL_PORT:-7400}:7400"]
    # Folders, since a mounted file would stay the old one after it is replaced.
    volumes:
      - scheduler:/var/lib/shoal
      - enrolment:/var/lib/shoal-enrolment
      - ./config:/etc/shoal:ro
    healthcheck:
      <<: *health-times
      test: [CMD, shoal, queues, --access=/var/lib/shoal/admin.access]

  worker:
    <<: *shoal
    command:
      - worker
      - --access=/var/lib/shoal-enrolment/worker.access
      - --dir=/var/lib/shoal
      - --resource=cpu=${SHOAL_WORKER_CPU:-2}
      - --resource=memory=${SHOAL_WORKER_MEMORY:-4GiB}
      - --metrics=0.0.0.0:9400
      - --drain-time=30s
    # The drain, and the 10 s in which the tasks that remain are stopped.
    stop_grace_period: 45s
    deploy: { replicas: "${SHOAL_WORKERS:-2}" }
    depends_on:
      scheduler: { condition: service_healthy }
    volumes:
      - enrolment:/var/lib/shoal-enrolment:ro
      - /var/lib/shoal # Nameless, so that each worker has its own.
      - *work-folder
    healthcheck:
      <<: *health-times
      test: [CMD-SHELL, "wget -q -O - http://127.0.0.1:9400/metrics | grep -x 'shoal_worker_connected 1'"]

  # ./shoal starts one for each command.
  client:
    <<: *shoal
    profiles: [client]
    restart: "no"
    entrypoint: [client-entry]
    environment:
      SHOAL_ACCESS: /var/lib/shoal/admin.access
      SHOAL_WORK: *work
      NO_COLOR:
    volumes:
      - scheduler:/var/lib/shoal:ro
      - *work-folder

  prometheus:
    <<: *confined
    image: ${SHOAL_PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    command:
      - --config.file=/etc/shoal/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=15d
      - --storage.tsdb.retention.size=2GB
    ports: ["127.0.0.1:${SHOAL_PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - prometheus:/prometheus
      - ./config:/etc/shoal:ro
      - ../dashboards:/etc/dashboards:ro
    healthcheck:
      <<: *health-times
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *confined
    image: ${SHOAL_GRAFANA_IMAGE:-grafana/grafana:12.2.1}
    environment:
      # There is no account, and so no password: visitors can look, and change nothing.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/cluster.json
    ports: ["127.0.0.1:${SHOAL_GRAFANA_PORT:-3000}:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./config/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./config/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../dashboards:/etc/dashboards:ro
    healthcheck:
      <<: *health-times
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  scheduler:
  enrolment:
  prometheus:
  grafana:
