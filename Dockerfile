# Untried: this file has not been built. See docs/deployment.md.
FROM node:22-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci && npm run build && npm pack --pack-destination /tmp

FROM node:22-bookworm-slim
COPY --from=build /tmp/keelson-*.tgz /tmp/
RUN npm install --global /tmp/keelson-*.tgz && rm /tmp/keelson-*.tgz && install -d -o node -g node /workspace
USER node
WORKDIR /workspace
EXPOSE 8787
ENTRYPOINT ["keelson"]
CMD ["serve", "--host", "0.0.0.0"]
