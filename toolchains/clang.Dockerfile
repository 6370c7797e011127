# --toolchain container:clang. Clang 19, for x86-64 and arm64. GCC builds Kbuild's own tools.
FROM docker.io/library/debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends \
      clang-19 gcc libc6-dev make flex bison bc perl xz-utils libelf-dev libssl-dev openssl \
      binutils-aarch64-linux-gnu libc6-dev-arm64-cross libgcc-12-dev-arm64-cross \
    && rm -rf /var/lib/apt/lists/*
ENV CC=clang-19
