FROM node:22-bookworm-slim AS build
# These compile SQLite where npm finds no ready-made binary.
RUN apt-get update && apt-get install -y --no-install-recommends g++ make python3
WORKDIR /opt/reprise
COPY . .
# The install also builds dist/.
RUN npm ci --no-audit --no-fund
RUN npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:22-bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates tini && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/reprise/package.json /opt/reprise/package.json
COPY --from=build /opt/reprise/node_modules /opt/reprise/node_modules
COPY --from=build /opt/reprise/dist /opt/reprise/dist
RUN ln -s /opt/reprise/dist/cli/main.js /usr/local/bin/reprise && install -d -o node -g node /data

# This is the user "node". Kubernetes needs the number to see that it is not root.
USER 1000:1000
WORKDIR /data
VOLUME /data
# The health checks have their own port, so that they also work with --no-http or another --port.
ENV REPRISE_HOST=0.0.0.0 REPRISE_HEALTH_PORT=7374
EXPOSE 7373
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s CMD ["node", "-e", "fetch('http://127.0.0.1:' + process.env.REPRISE_HEALTH_PORT + '/healthz').then((reply) => process.exit(reply.ok ? 0 : 1), () => process.exit(1))"]
ENTRYPOINT ["tini", "-s", "--", "reprise"]
CMD ["serve"]
