# shellcheck shell=bash
# Podman in place of a Docker engine, and Debian's packages in place of registries' images. Source it in private
# mount, network and process namespaces, with $cache naming a folder that is kept between trials.
: "${cache:?}"
scratch=/run/trial

podman() { command podman --root "$cache/storage" --runroot "$scratch/run" --tmpdir "$scratch/tmp" "$@"; }

start_engine() {
  ip link set lo up
  # Podman keeps its locks, network namespaces and DNS records there, whatever its options say.
  mount -t tmpfs tmpfs /run
  mount -t tmpfs tmpfs /dev/shm
  # crun gives a container's standard input to its user, and that must not be the machine's own /dev/null.
  mknod --mode=666 /run/null c 1 3
  mount --bind /run/null /dev/null
  # crun refuses a mix of both versions of cgroups.
  if mountpoint --quiet /sys/fs/cgroup/unified; then umount /sys/fs/cgroup/unified; fi

  mkdir -p "$cache/tmp" "$scratch/docker/cli-plugins"
  ln -s "$cache/docker/bin/docker-compose" "$scratch/docker/cli-plugins/"
  cat >"$scratch/containers.conf" <<END
[containers]
cgroups = "disabled"
default_ulimits = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "crun"
[network]
network_backend = "netavark"
network_config_dir = "$scratch/networks"
END
  export CONTAINERS_CONF=$scratch/containers.conf DOCKER_CONFIG=$scratch/docker PATH=$cache/docker/bin:$PATH
  export DOCKER_HOST=unix://$scratch/podman.sock DOCKER_BUILDKIT=0 # Podman lacks BuildKit's protocol.
  remove_containers
  # The build's cache mount lives under TMPDIR.
  TMPDIR=$cache/tmp podman system service --time 0 "$DOCKER_HOST" &>"$scratch/podman.log" &
  curl --silent --show-error --retry 20 --retry-delay 1 --retry-all-errors --output /dev/null \
    --unix-socket "$scratch/podman.sock" http://localhost/_ping 2>/dev/null
  run_health_checks &>/dev/null &
}

remove_containers() {
  podman rm --all --force --time 0 >/dev/null
  podman volume rm --all >/dev/null
}

# Podman leaves their timing to systemd.
run_health_checks() {
  while sleep 3; do
    for container in $(podman ps --quiet); do podman healthcheck run "$container" || true; done
  done
}

# online COMMAND...: runs it while these namespaces have a way out, through the network namespace open as descriptor 9.
online() {
  local relay status=0
  exec {relay}< <(exec nsenter --net=/proc/self/fd/9 \
    slirp4netns --configure --mtu=65520 --disable-host-loopback --ready-fd=3 1 uplink 3>&1 &>"$scratch/relay.log")
  local relay_process=$!
  read -r -n 1 -u "$relay"
  "$@" || status=$?
  kill "$relay_process"
  wait "$relay_process" || true
  return "$status"
}

# Downloads in it use this machine's package sources and certificates.
make_base_image() {
  podman image exists "$1" && return
  local tree=$cache/debian mirror
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
  rm -rf "$tree"
  online debootstrap --variant=minbase bookworm "$tree" "$mirror"
  rm "$tree"/var/cache/apt/archives/*.deb
  cp /etc/ssl/certs/ca-certificates.crt "$tree/etc/host-certificates.crt"
  local settings=(--change 'ENV NODE_EXTRA_CA_CERTS=/etc/host-certificates.crt')
  if command -v npm >/dev/null; then settings+=(--change "ENV npm_config_registry=$(npm config get registry)"); fi
  tar --create --directory "$tree" . | podman import --quiet "${settings[@]}" - "$1"
  rm -rf "$tree"
}

# Like its makers' image, it has BusyBox's wget and runs as nobody.
make_prometheus_image() {
  podman image exists "$1" && return
  online podman build --tag "$1" --file - "$scratch/docker" <<END
FROM $2
RUN apt-get update && apt-get install --yes --no-install-recommends busybox prometheus
RUN ln -s /bin/busybox /usr/local/bin/wget && install --directory --owner=nobody /prometheus
USER nobody
ENTRYPOINT ["prometheus"]
END
}
