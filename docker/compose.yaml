# OPENSEARCH_PASSWORD=... docker compose -f docker/compose.yaml up --build
name: paragraph-retriever

services:
  opensearch:
    image: opensearchproject/opensearch:2.19.1
    environment:
      discovery.type: single-node
      # The image's demo certificates are public, so TLS with them protects nothing. The port is not published.
      plugins.security.ssl.http.enabled: "false"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
      OPENSEARCH_INITIAL_ADMIN_PASSWORD: ${OPENSEARCH_PASSWORD:?Set OPENSEARCH_PASSWORD to a strong password}
    ulimits:
      nofile: 65536
    volumes:
      - opensearch:/usr/share/opensearch/data
    healthcheck:
      test:
        - CMD-SHELL
        - curl -fsS -u "admin:$$OPENSEARCH_INITIAL_ADMIN_PASSWORD" "localhost:9200/_cluster/health?wait_for_status=yellow"
      interval: 5s
      retries: 60
    restart: unless-stopped

  retriever:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      RETRIEVER_URL: ${RETRIEVER_URL:-http://opensearch:9200}
      RETRIEVER_USER: ${RETRIEVER_USER:-admin}
      RETRIEVER_PASSWORD: ${RETRIEVER_PASSWORD:-${OPENSEARCH_PASSWORD}}
      # For a cluster under a private authority: mount its certificate and name it here.
      RETRIEVER_CA_FILE: ${RETRIEVER_CA_FILE:-}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - retriever:/data
    depends_on:
      opensearch:
        condition: service_healthy
    restart: unless-stopped

volumes:
  opensearch:
  retriever:
