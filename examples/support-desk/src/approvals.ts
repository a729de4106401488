import { Hono } from "hono";
import { Refusal, type Runner } from "keelson";
import { z } from "zod";
import { Refund } from "./agent.ts";
import { refundProblem } from "./orders.ts";
import { type SignedIn, signedIn } from "./sign-in.ts";

const Decision = z.discriminatedUnion("approved", [
  z.object({ approved: z.literal(true), dollars: Refund.shape.dollars, reason: z.string().max(500).optional() }),
  z.object({ approved: z.literal(false), reason: z.string("A denial needs a reason.").max(500) }),
]);

const error = (message: string) => ({ error: { message } });

/** The application's own rule stands here: a manager of the same shop decides, and never the one who asked. */
export const approvals = (runner: Runner) =>
  new Hono<SignedIn>().post("/:runId/:callId", signedIn, async (c) => {
    const { account } = c.var;
    const { runId, callId } = c.req.param();
    if (!account.isManager) return c.json(error("Only a manager may decide."), 403);

    // `runner.runs` sees every tenant.
    const run = await runner.runs.summary(runId);
    if (!run?.caller || run.tenant !== account.shop) return c.json(error("There is no such request."), 404);
    if (run.caller === account.id) return c.json(error("You asked for this, so another manager must decide."), 403);
    const call = run.pending?.find((pending) => pending.callId === callId);
    if (!call) return c.json(error("This refund is not waiting for a decision now."), 409);

    const body = Decision.safeParse(await c.req.json().catch(() => undefined));
    if (!body.success) return c.json(error(z.prettifyError(body.error)), 400);
    const { approved, reason } = body.data;
    const args = body.data.approved ? { ...Refund.parse(call.args), dollars: body.data.dollars } : undefined;
    const problem = args && refundProblem(run.caller, args.orderId, args.dollars);
    if (problem) return c.json(error(problem), 400);

    try {
      await runner.runs.decide(runId, { [callId]: { approved, args, reason, by: account.id } });
    } catch (thrown) {
      if (thrown instanceof Refusal) return c.json(error(thrown.message), 409);
      throw thrown;
    }
    return c.body(null, 204);
  });
