# Any Debian image with rustup and gcc will do.
ARG BASE=rust:1.95-bookworm

# The compiler runs on the builder's own architecture and cross-compiles, so nothing is emulated.
FROM --platform=$BUILDPLATFORM $BASE AS build
ARG TARGETARCH
# The cross compiler's own copy of glibc gets no security updates, so the image takes the architecture's real one.
RUN if [ "$TARGETARCH" != "$(dpkg --print-architecture)" ]; then \
      dpkg --add-architecture "$TARGETARCH" && apt-get update -qq \
      && apt-get install -qq --yes --no-install-recommends \
        "crossbuild-essential-$TARGETARCH" "libc6:$TARGETARCH" "libgcc-s1:$TARGETARCH"; \
    fi
WORKDIR /source
COPY . .
RUN scripts/build-binary linux "$TARGETARCH" /binaries \
 && scripts/image-root "/binaries/linux_$TARGETARCH/placement-guard" /image

# A release takes its Linux command line from here. The base's glibc is then the newest that it can ask for.
FROM scratch AS binaries
COPY --from=build /binaries /

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/placement-guard"]
CMD ["serve"]
