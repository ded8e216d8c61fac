# Build from the project's root: docker build -f docker/Dockerfile .
FROM python:3.12-slim

RUN --mount=type=bind,target=/source,rw pip install --no-cache-dir /source \
    && useradd --create-home --uid 1000 retriever \
    && install --directory --owner retriever /data

# Models and downloads, and the local node's data when RETRIEVER_URL is not set.
ENV RETRIEVER_HOME=/data/home RETRIEVER_CACHE=/data/cache HF_HOME=/data/models
VOLUME /data
USER 1000
WORKDIR /home/retriever

EXPOSE 8000
CMD ["retriever", "serve", "--host", "0.0.0.0"]
