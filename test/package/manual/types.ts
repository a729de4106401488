// Compiles the manual's samples together, against the built types.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { SAMPLES } from "./samples.ts";

const OPTIONS = {
  strict: true,
  noEmit: true,
  skipLibCheck: true,
  verbatimModuleSyntax: true,
  module: ts.ModuleKind.NodeNext,
  moduleDetection: ts.ModuleDetectionKind.Force,
  target: ts.ScriptTarget.ES2023,
  lib: ["lib.es2023.d.ts"],
  types: ["node"],
};

/** What completes a fragment is plain JavaScript, so only errors in the sample itself count. */
export function typeErrorsIn(blocks, folder) {
  const files = blocks.map(({ name, code }, index) => {
    const before = `${SAMPLES[name].before ?? ""}\n`;
    const path = join(folder, `sample-${index}.mts`);
    writeFileSync(path, before + code.replaceAll('"@keelson/policy"', '"keelson/policy"'));
    return { name, path, from: before.length };
  });
  const program = ts.createProgram(
    files.map(({ path }) => path),
    OPTIONS,
  );
  return files.flatMap(({ name, path, from }) => {
    const file = program.getSourceFile(path);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)]
      .filter(({ start }) => start >= from)
      .map(({ start, messageText }) => {
        const [at] = file.text.slice(start).split("\n");
        return `${name}, at \`${at}\`: ${ts.flattenDiagnosticMessageText(messageText, " ")}`;
      });
  });
}
