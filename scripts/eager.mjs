// V8 reads a function twice, as its file loads and at its first call, unless it is a `function` in brackets.
import { parseSync } from "vite";

/** Gives that form to the functions that end at an offset in `called`. A class's methods cannot have it. */
export function withEagerFunctions(code, called) {
  const isEager = (node) => node.type === "FunctionDeclaration" && called.has(node.end);

  function bracketed({ async, generator, params, body }) {
    const block =
      body.type === "BlockStatement" ? printBody(body.body, body.start + 1, body.end - 1) : `return (${print(body)});`;
    return `(${async ? "async " : ""}function${generator ? "*" : ""} (${params.map(print).join(", ")}) {${block}})`;
  }

  /** A declaration moves to the top of its function or file, where it took effect. */
  function printBody(statements, from, to) {
    const moved = statements.filter(isEager).map((node) => `var ${node.id.name} = ${bracketed(node)};\n`);
    return moved.join("") + printBetween(statements, from, to, (node) => (isEager(node) ? ";" : print(node)));
  }

  function print(node) {
    if (called.has(node.end) && !borrowsContext(node)) {
      if (node.type === "ArrowFunctionExpression") return bracketed(node);
      if (node.type === "Property" && node.method && !node.computed && node.key.name !== "__proto__")
        return `${print(node.key)}: ${bracketed(node.value)}`;
    }
    return printBetween(childrenOf(node), node.start, node.end, print);
  }

  function printBetween(nodes, from, to, printNode) {
    let text = "";
    let at = from;
    for (const node of nodes) {
      // A shorthand property is two nodes in one place.
      if (node.start < at) continue;
      text += code.slice(at, node.start) + printNode(node);
      at = node.end;
    }
    return text + code.slice(at, to);
  }

  const { program } = parseSync("chunk.js", code);
  const top = program.body[0]?.start ?? 0;
  return code.slice(0, top) + printBody(program.body, top, code.length);
}

function childrenOf(node) {
  const values = Object.values(node).flat();
  return values.filter((value) => typeof value?.type === "string").sort((a, b) => a.start - b.start || b.end - a.end);
}

/** Whether it holds a word that would mean something else in a plain `function`. */
function borrowsContext(node) {
  const isBorrowed =
    ["ThisExpression", "Super"].includes(node.type) || node.name === "arguments" || node.meta?.name === "new";
  return isBorrowed || childrenOf(node).some(borrowsContext);
}
