export default async function run({
  keelson,
  workspace,
  baseUrl,
  modelId,
  maxTokens,
  maxSteps,
  system,
  prompt,
  tools,
}) {
  const config = {
    model: `eval/${modelId}`,
    providers: { eval: { api: "openai-chat", baseUrl, models: { [modelId]: { maxOutputTokens: maxTokens } } } },
    system,
    limits: { maxSteps },
    tools: { approval: "allow" },
    // The relay holds a reply back until it is whole.
    timeouts: { idleMs: 1_800_000 },
  };
  const runner = await keelson.createRunner({
    config,
    tools: workspace?.builtins ?? tools.map((tool) => keelson.defineTool(tool)),
    store: keelson.memoryStore(),
    env: {},
  });
  const { status, text, message } = await runner.run({ prompt }).finally(() => runner.close());
  return { text, problem: status === "completed" ? undefined : message };
}
