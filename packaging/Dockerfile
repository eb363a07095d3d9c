# The image for `[pipeline] image`. Build it in a folder that holds cusweep's wheel:
#
#   docker build -f packaging/Dockerfile -t registry.example.org/cusweep:1 dist
#
# For a matrix that names files of yours, build another on top of it, with the line `COPY . /work`.

ARG BASE=python:3.12-slim-bookworm
ARG MICROMAMBA=mambaorg/micromamba:2.3.2

FROM ${MICROMAMBA} AS micromamba

# pip and micromamba fetch the stacks. The node's NVIDIA runtime brings the driver, so the image has no CUDA.
FROM ${BASE}
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY cusweep-*.whl /tmp/wheels/
RUN python3 -m pip install --no-cache-dir --no-index --find-links /tmp/wheels cusweep \
    && rm -r /tmp/wheels \
    && install -d -o 1000 -g 1000 /work
ENV HOME=/tmp NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000:1000
WORKDIR /work
CMD ["cusweep", "--help"]
