// Reading and deleting a kept response.
import * as is from "../../../config/shape.ts";
import { visibleTenant } from "../../access.ts";
import { json, type Route, route } from "../../route.ts";
import { itemsOf } from "./codec.ts";
import { deleteResponse, requireResponse } from "./kept.ts";

export const keptResponseRoutes: Route[] = [
  route({
    method: "GET",
    path: "/v1/responses/:id",
    needs: ["read"],
    summary: "Get a response that was kept",
    query: is.object({ stream: is.about("A kept response cannot be streamed.", is.oneOf("false")) }),
    answers: { 200: "The response, as it was first given." },
    async handle({ runner, caller, id }) {
      const { envelope, output, names } = await requireResponse(runner, id, visibleTenant(caller));
      return json({ ...envelope, output: output.map(itemsOf(id, new Map(names))) });
    },
  }),
  route({
    method: "DELETE",
    path: "/v1/responses/:id",
    needs: ["admin"],
    summary: "Delete a response that was kept",
    answers: { 200: "`{ id, object, deleted: true }`" },
    async handle(call) {
      await deleteResponse(call, call.id);
      return json({ id: call.id, object: "response", deleted: true });
    },
  }),
];
