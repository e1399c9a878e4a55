FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin placement-guard \
 && scripts/image-root target/release/placement-guard /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/placement-guard"]
CMD ["serve"]
