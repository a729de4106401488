// The AI SDK in a DBOS workflow, as DBOS's own integration sets it up: each model call and each tool call is a stored step.
import { DBOS } from "@dbos-inc/dbos-sdk";
import { durableCalls } from "@dbos-inc/vercel-ai";
import { wrapLanguageModel } from "ai";
import { modelFor, sessionOn } from "./ai-sdk.mjs";

export default async function prepare(job) {
  const model = wrapLanguageModel({ model: await modelFor(job), middleware: durableCalls() });
  const lookup = (args) => DBOS.runStep(async () => job.lookup(args), { name: "lookup" });
  const workflow = DBOS.registerWorkflow(sessionOn(model, { ...job, lookup }), { name: "session" });
  DBOS.setConfig({
    name: "bench",
    systemDatabaseUrl: job.database,
    logLevel: "error",
    runAdminServer: false,
    enableOTLP: false,
  });
  await DBOS.launch();

  return async (workflowID) => {
    const handle = await DBOS.startWorkflow(workflow, { workflowID })();
    await handle.getResult();
  };
}
