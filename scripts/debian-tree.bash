#!/bin/bash
# A minimal Debian 12 tree for a trial, at $tree in the temporary folder $work. The trial sources this file.
source scripts/checks.bash
((EUID == 0)) || fail "this trial needs root, to enter its Debian tree"
work=$(mktemp --directory)
trap 'rm -rf --one-file-system "$work"' EXIT
tree=$work/debian

quietly() { "$@" >"$work/log" 2>&1 || fail "$* failed:"$'\n'"$(tail --lines=30 "$work/log")"; }

# Mounts and processes last no longer than the command.
isolated() { unshare --mount --pid --fork --kill-child "$@"; }

make_tree() {
  scripts/install-packages debian-tree
  quietly isolated debootstrap --variant=minbase bookworm "$tree" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
}

as_root() {
  isolated --root="$tree" --mount-proc env --ignore-environment PATH=/usr/local/bin:/usr/sbin:/usr/bin \
    DEBIAN_FRONTEND=noninteractive "$@"
}

apt_get() { quietly as_root apt-get --yes --no-install-recommends "$@"; }
