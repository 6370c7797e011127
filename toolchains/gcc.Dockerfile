# --toolchain container:gcc. GCC 12, for x86-64 and arm64.
FROM docker.io/library/debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends \
      gcc libc6-dev make flex bison bc perl xz-utils libelf-dev libssl-dev openssl \
      gcc-aarch64-linux-gnu libc6-dev-arm64-cross \
    && rm -rf /var/lib/apt/lists/*
