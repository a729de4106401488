// Structured extraction: `output` is validated, and a wrong answer is asked for again.
import { createRunner } from "keelson";
import { scriptedProvider } from "keelson/testing";
import { z } from "zod";

const invoice = z.object({ number: z.string(), total: z.number(), currency: z.enum(["EUR", "USD"]) });

// A scripted model keeps this offline. Its first answer has the total as text.
const provider = await scriptedProvider({
  script: ['{"number":"881","total":"49,90","currency":"EUR"}', '{"number":"881","total":49.9,"currency":"EUR"}'],
});
const runner = await createRunner({ config: provider.config });

const { output, recoveries } = await runner.run({
  prompt: "Extract the invoice: No. 881, 49,90 €",
  outputSchema: invoice,
  ephemeral: true,
});
console.log(JSON.stringify(output), `after ${recoveries.length} correction`);

await runner.close();
await provider.close();
