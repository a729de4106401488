// Fails when the package imports anything, or reaches a clock, randomness or the host.
// Usage: node scripts/purity.mjs [PACKAGE_DIR]
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";

/** A list of what is allowed, so that a global nobody thought of is refused. Math and Date have rules of their own. */
const PURE_GLOBALS = new Set(
  `undefined NaN Infinity Object Array String Number Boolean BigInt Symbol Reflect RegExp JSON Map Set WeakMap WeakSet Promise
   Error TypeError RangeError ArrayBuffer Uint8Array parseInt parseFloat decodeURIComponent encodeURIComponent`.split(
    /\s+/,
  ),
);
const DEPENDENCY_FIELDS = ["dependencies", "peerDependencies", "optionalDependencies"];

const packageDir = resolve(process.argv[2] ?? fileURLToPath(new URL("..", import.meta.url)));
const sourceDir = join(packageDir, "src");
const paths = readdirSync(sourceDir, { recursive: true })
  .filter((name) => /\.[cm]?[jt]sx?$/.test(name))
  .map((name) => join(sourceDir, name));
// With no library loaded, a name that resolves to nothing is a global.
const program = ts.createProgram(paths, { noLib: true, noResolve: true, types: [], allowJs: true });
const checker = program.getTypeChecker();

function importFault(node, file) {
  if (ts.isMetaProperty(node) && node.keywordToken === ts.SyntaxKind.ImportKeyword) return "uses import.meta";
  if (node.kind === ts.SyntaxKind.ImportKeyword || ts.isImportTypeNode(node) || ts.isExternalModuleReference(node)) {
    return "uses import() or require()";
  }
  const specifier = node.moduleSpecifier?.text;
  if (specifier === undefined) return undefined;
  const inside = specifier.startsWith(".") && resolve(dirname(file.fileName), specifier).startsWith(sourceDir + sep);
  return inside ? undefined : `imports "${specifier}"`;
}

function globalFault(node) {
  if (node.kind === ts.SyntaxKind.DeclareKeyword) return "declares something that the host must supply";
  if (!ts.isIdentifier(node) || PURE_GLOBALS.has(node.text) || !isGlobalValue(node)) return undefined;
  const { parent } = node;
  const member = ts.isPropertyAccessExpression(parent) ? parent.name.text : undefined;
  if (node.text === "Math" && member && member !== "random") return undefined;
  if (node.text === "Date" && (member === "parse" || member === "UTC" || isGivenDate(parent, node))) return undefined;
  return `uses ${member ? `${node.text}.${member}` : node.text}`;
}

function isGlobalValue(node) {
  const { parent } = node;
  const shorthand = ts.isShorthandPropertyAssignment(parent);
  const isName = parent.name === node || parent.propertyName === node || parent.label === node;
  if ((isName && !shorthand) || ts.findAncestor(node, (above) => ts.isPartOfTypeNode(above))) return false;
  const symbol = shorthand ? checker.getShorthandAssignmentValueSymbol(parent) : checker.getSymbolAtLocation(node);
  return !symbol?.declarations?.length;
}

/** `new Date(time)` and `value instanceof Date` read no clock. */
function isGivenDate(parent, node) {
  if (ts.isBinaryExpression(parent)) return parent.operatorToken.kind === ts.SyntaxKind.InstanceOfKeyword;
  if (!ts.isNewExpression(parent) || parent.expression !== node) return false;
  return parent.arguments?.some((argument) => !ts.isSpreadElement(argument));
}

function faultsIn(file) {
  const faults = [];
  const visit = (node) => {
    const fault = importFault(node, file) ?? globalFault(node);
    const line = fault && file.getLineAndCharacterOfPosition(node.getStart(file)).line + 1;
    if (fault) faults.push(`${relative(packageDir, file.fileName)}:${line} ${fault}`);
    ts.forEachChild(node, visit);
  };
  visit(file);
  return faults;
}

const manifest = JSON.parse(readFileSync(join(packageDir, "package.json"), "utf8"));
const faults = [
  ...DEPENDENCY_FIELDS.flatMap((field) => Object.keys(manifest[field] ?? {})).map(
    (name) => `package.json depends on ${name}`,
  ),
  ...program.getSourceFiles().flatMap(faultsIn),
];

if (faults.length > 0) {
  console.error(
    `${faults.join("\n")}\n\nThe policy package must stay pure. Take the time, a random number or the data as an argument.`,
  );
  process.exitCode = 1;
} else {
  console.log(`Pure: ${paths.length} files with no outside import, clock or randomness.`);
}
