// How the clouds vary the protocols that they serve.
import { endpointUrl } from "../base-url.ts";
import type { Protocol } from "../protocol.ts";
import { bearerHeader, mergeHeaders } from "../request/headers.ts";
import type { Model } from "../types.ts";
import { isOnRuntime } from "./addresses.ts";
import { createUnframer } from "./aws-frames.ts";

export function onCloud(protocol: Protocol, { provider, id }: Model): Protocol {
  if (provider.api !== "anthropic") return protocol;
  if (provider.preset === "vertex") return claudeOnVertex(protocol);
  if (isOnRuntime(id)) return claudeOnRuntime(protocol);
  return { ...protocol, headers: (request) => ({ "anthropic-version": "2023-06-01", ...bearerHeader(request) }) };
}

function claudeOnVertex(protocol: Protocol): Protocol {
  return {
    ...protocol,
    url({ model }) {
      const id = encodeURIComponent(model.id).replace("%40", "@");
      return endpointUrl(model.provider.baseUrl, `/models/${id}:streamRawPredict`);
    },
    headers: bearerHeader,
    reconcile(body, request) {
      protocol.reconcile?.(body, request);
      Object.assign(body, { model: undefined, anthropic_version: "vertex-2023-10-16" });
    },
  };
}

function claudeOnRuntime(protocol: Protocol): Protocol {
  return {
    ...protocol,
    url: ({ model }) =>
      endpointUrl(model.provider.baseUrl, `/model/${encodeURIComponent(model.id)}/invoke-with-response-stream`),
    headers: (request) => ({ accept: "application/vnd.amazon.eventstream", ...bearerHeader(request) }),
    reconcile(body, request) {
      protocol.reconcile?.(body, request);
      Object.assign(body, { model: undefined, stream: undefined, anthropic_version: "bedrock-2023-05-31" });
      body.anthropic_beta ??= mergeHeaders(request.model.provider.headers)["anthropic-beta"]?.split(/\s*,\s*/);
    },
    createUnframer,
  };
}
