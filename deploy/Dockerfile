# The image of the scheduler, the workers and the client. Its context is the project's root.
ARG BASE_IMAGE=debian:12.12-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY scripts/install-packages scripts/
COPY scripts/packages/build scripts/packages/package scripts/packages/
RUN scripts/install-packages build package
COPY . .
RUN --mount=type=cache,target=/var/cache/ccache CCACHE_DIR=/var/cache/ccache scripts/package DEB

FROM ${BASE_IMAGE}
ARG PACKAGES=""
# wget is for the workers' health check.
RUN --mount=type=bind,from=build,source=/src/build/packages,target=/mnt \
    apt-get update --quiet && \
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends /mnt/*.deb wget ${PACKAGES} && \
    apt-get clean && rm -r /var/lib/apt/lists/*
COPY deploy/client-entry /usr/local/bin/

# A new volume takes the owner of the folder on which it is mounted.
ARG USER_ID=1000
ARG GROUP_ID=1000
RUN groupadd --non-unique --gid "${GROUP_ID}" tasks && \
    useradd --no-log-init --uid "${USER_ID}" --gid tasks --home-dir /var/lib/tasks --create-home tasks && \
    install --directory --owner=tasks --group=tasks --mode=700 /var/lib/shoal /var/lib/shoal-enrolment
USER tasks
ENTRYPOINT ["shoal"]
