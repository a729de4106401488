// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are shell commands
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { judgeCommand } from "../../src/tools/builtins/rules/commands.ts";
import { rulesForCommand } from "../../src/tools/builtins/rules/narrowest.ts";
import { openWorkspace } from "../../src/tools/builtins/workspace.ts";
import { tempFolder, testHost } from "./helpers.ts";
import { fill } from "./setup.ts";

async function judge(rules, approval = "ask", cwd = tempFolder()) {
  const workspace = await openWorkspace({}, { cwd, host: testHost({ permissions: { approval, rules } }) });
  return async (command) => (await judgeCommand(command, workspace))?.verdict;
}

describe("allow", () => {
  const allow = ["npm test*", "echo *", "find *", "env *", "printf *", "CI=1 make *", "timeout 9 make *", "ls '*.js'"];
  const rules = { allow: allow.map((pattern) => `exec(${pattern})`) };

  it.each([
    ...["npm test", "npm  'test' -- a", "echo", "echo 'a; b' && npm test 2>&1 | echo", "npm test >/dev/null # > x"],
    ...['echo "$HOME" {a,b} *.js', "(echo a; { echo b; }) &", "if npm test; then echo; fi", "find . -name x"],
    ...["CI=1 make all", "timeout 9 make all", "ls *.js", "echo '$(rm x)'", "echo <<'E'\n$(rm x)\nE"],
  ])("covers %j", async (command) => expect(await (await judge(rules))(command)).toBe("allow"));

  it.each([
    ...["npm test && rm x", "npm test\nrm x", "npm test & rm x", "npm test | sh", "echo $(echo)", "echo `rm x`"],
    ...["echo > x", "echo >& x", "echo < x", "{ echo; } >> x", "echo <(rm x)", "echo <<E\n$(rm x)\nE", "echo 'open"],
    ...["PATH=. npm test", "PATH=.; npm test", "for PATH in .; do npm test; done", "echo() { rm x; }; echo"],
    ...["echo ${a:=b}", "echo ${a@P}", "echo $((a))", "printf -v 'a[$(rm x)]' b", "npm $X", "./npm test", "ls a.js"],
    ...["'npm test/../x'", "env rm x", "find . -exec rm {} +", "CI=1 rm x", "echo {fd}>/dev/null", "", "# nothing"],
  ])("does not cover %j", async (command) => expect(await (await judge(rules))(command)).toBeUndefined());
});

describe("deny", () => {
  const rules = { deny: ["exec(git push*)", "read(.env*)", "edit(locked/**)"], ask: ["exec(rm *)"] };
  const cwd = () => fill(tempFolder(), { ".env": "" });

  it.each([
    ...["git push", "a; g'it' \\push -f", "/usr/bin/git push", "A=1 git push", "git -C . push", "echo $(git push)"],
    ...["sudo -u x env A=1 git push", "bash -lc 'a && git push'", "eval git push", "trap 'git push' EXIT"],
    ...["find . -exec git push \\;", "f() { git push; }", "[[ $(git push) ]]", "$'\\x67it' push", "git pu\\\nsh"],
    ...[
      "cat .env",
      "sudo find . -exec git push \\;",
      "flock lock git push",
      "a < ./.env",
      "echo > locked/x",
      "sh -c 'cat .env'",
      "cd src && cat ../.env",
      "cd src; cd deep; cat ../../.env",
      "(cd src); cd locked && echo > x",
      "dd if=.env",
      "node --env-file=.env a.js",
    ],
  ])("catches %j", async (command) => expect(await (await judge(rules, "ask", cwd()))(command)).toBe("deny"));

  it.each([
    "$x push",
    "git $x",
    "echo push | xargs git",
    "echo x | sh",
    "git {push,}",
    "gi? push",
    "if git",
    'eval "$x"',
  ])("asks about %j, and refuses it where nobody would look", async (command) => {
    const verdicts = [await (await judge(rules))(command), await (await judge(rules, "allow"))(command)];
    expect(verdicts).toEqual(["ask", "deny"]);
  });

  it.each([
    ...["git log $x", "echo git push", "git commit -m push", "echo .env >> .gitignore", "sh build.sh", "ls $(pwd)"],
    ...[
      "for f in *; do wc $f; done",
      "find . | xargs grep x",
      "command -v git",
      "timeout 5 ls $x",
      "[ -f x ] && echo $((1+2))",
    ],
  ])("leaves %j alone", async (command) => expect(await (await judge(rules, "allow", cwd()))(command)).toBeUndefined());

  it("is beaten by nothing, and ask beats allow", async () => {
    const verdictOf = await judge({ ...rules, allow: ["exec(*)"] });
    expect(await Promise.all(["rm x; git push", "a; rm x", "a > b"].map(verdictOf))).toEqual(["deny", "ask", "allow"]);
  });

  it("gives up on nesting that has no end", async () => {
    expect(await (await judge(rules))(`${"$(".repeat(20_000)}a${")".repeat(20_000)}`)).toBe("ask");
  });
});

describe("a protected file", () => {
  const rules = {
    allow: ["exec(*)"],
    deny: ["read(.env*)", "read(conf/db.json)", "write(locked)"],
    ask: ["read(*.key)"],
  };
  const files = { ".env": "", "conf/db.json": "", "conf/app.json": "", "a (1)/.env.b": "", "a.key": "", locked: "" };
  const verdictOf = async (command) => (await judge(rules, "ask", fill(tempFolder(), files)))(command);

  it.each([
    ...["cat .e*", "cat .en?", "cat .[a-e]nv", "cat .[!x]nv", "cat .[[:lower:]]nv", "cat '.e'*", "cat ./.*", "a < .e*"],
    ...["cat */db.*", "cat c*/../.env", "cat 'a (1)'/.e*", "cat a\\ \\(*/.e*", "cat ../*/.e*", "cat .*e*n*v*******"],
    ...[
      "cat .{env,x}",
      "cat {x,{y,conf/db}}.json",
      'cat {".e"*,x}',
      "cat .en{u..w}",
      "echo > lock*",
      "sh -c 'cat .e*'",
    ],
    ...["git show HEAD:.env", "git show :0:.env", "git show main:gone/.env", "git log -p -- gone/.env"],
    ...["git -C conf show HEAD:./db.json", "cd co* && cat db.json", "cat $PWD/.env", 'cat "${PWD}"/.e*'],
    ...["a --file=.env", "a --set=x=.env", "a --file={x,.env}", "a -f.env", "a -d @.env", "grep -r --include=.e* x"],
    ...["grep -r --include='.env*' KEY .", "find . -name '.env*' -exec cat {} +", "git stash pop && cat .env.new*"],
  ])("is found in %j", async (command) => expect(await verdictOf(command)).toBe("deny"));

  it.each([
    ...["cat *env", "cat ?env", "grep '.*' x", "cat .e\\*", "cat '.{env,x}'", "cat conf/a*", "cat .x*", "echo .e*"],
    ...[
      "git show HEAD:conf/app.json",
      "git commit -m 'docs:.env and more'",
      "grep -r --exclude=.env* x",
      "ls /*/*/*/x",
    ],
    ...["cat [", "cat []", "cat [z-a]", "cat %2a", "find . -exec ls {} +"],
  ])("is not found in %j", async (command) => expect(await verdictOf(command)).toBe("allow"));

  it("is named to whoever is asked", async () => {
    const host = testHost({ permissions: { approval: "ask", rules } });
    const workspace = await openWorkspace({}, { cwd: fill(tempFolder(), files), host });
    expect(await judgeCommand("wc *", workspace)).toEqual({
      verdict: "ask",
      reason: "* includes a.key. The rule read(*.key) asks for approval.",
    });
  });

  it("cannot hide behind many others", async () => {
    expect([
      await verdictOf(`cat {${[...Array(300).keys()]}} .env`),
      await verdictOf(`cat ${"{a,b}".repeat(40)}`),
    ]).toEqual(["deny", "ask"]);
  });
});

describe.skipIf(!existsSync("/bin/bash"))("against bash", () => {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const { script } = fc.letrec((tie) => ({
    script: fc.oneof(
      { maxDepth: 3, depthSize: "medium" },
      fc.constantFrom("ok", "ok a", "ok 'a;b'", "bad", "b'a'd x", "\\bad", "v=bad; $v", "ba{d,}"),
      fc
        .tuple(tie("script"), fc.constantFrom(";", " && ", " || ", "|", " & ", "\n", " #", " \\\n", " "), tie("script"))
        .map((parts) => parts.join("")),
      fc
        .tuple(
          tie("script"),
          fc.constantFrom(
            ...["ok $(@)", 'ok "$(@)"', "ok `@`", "ok '@'", 'ok "@"', "ok <(@)", "(@)", "{ @; }", "! @", "time @"],
            ...["ok ${u:-$(@)}", "ok $((1$(@)))", "ok <<E\n$(@)\nE", "ok <<'E'\n@\nE", "ok <<E\nE\n@", "ok <<< $(@)"],
            ...["@ > out", "@ 2>&1", "if @; then ok; fi", "f() { @; }; f", "case a in a) @;; esac", "A=$(@) ok"],
            ...["eval %", "sh -c %", "env @", "echo % | bash", "trap % EXIT", "command @", "ok $%", "ok \\@"],
          ),
        )
        .map(([inner, form]) => form.replace(/[@%]/, (slot) => (slot === "@" ? inner : quoted(inner)))),
    ),
  }));
  const noise = fc.constantFrom(
    ...["ok ", "ok ", "ok ", "bad ", " ", "\n", "\r", "<<E\n", "\nE\n", "$(", "$'", "${", "\\\n"],
    ..."'\"`\\#;&|(){}<>$!",
  );
  const soup = fc.array(noise, { maxLength: 8 }).map((pieces) => `ok ${pieces.join("")}`);

  it("nothing else happens in a command that is allowed, and a denied program never runs unchallenged", async () => {
    const bin = tempFolder();
    const cwd = tempFolder();
    fill(bin, { ok: "#!/bin/sh\n", bad: `#!/bin/sh\necho ran > ${bin}/log\n` });
    for (const name of ["ok", "bad"]) chmodSync(`${bin}/${name}`, 0o755);
    const allowing = await judge({ allow: ["exec(ok *)"] }, "ask", cwd);
    const denying = await judge({ deny: ["exec(bad *)"] }, "allow", cwd);
    const seen = { allowed: 0, passed: 0, denied: 0 };

    const property = fc.asyncProperty(fc.oneof(script, soup), async (command) => {
      const [isAllowed, isDenied] = [(await allowing(command)) === "allow", (await denying(command)) === "deny"];
      seen[isAllowed ? "allowed" : isDenied ? "denied" : "passed"]++;
      if (isDenied && !isAllowed) return;
      fill(bin, { log: "" });
      for (const name of readdirSync(cwd)) rmSync(`${cwd}/${name}`);
      // The pipes stay open until every background part has ended.
      spawnSync("/bin/bash", ["-c", "--", command], { cwd, env: { PATH: `${bin}:/usr/bin:/bin` }, input: "" });
      expect(readFileSync(`${bin}/log`, "utf8")).toBe("");
      if (isAllowed) expect(readdirSync(cwd)).toEqual([]);
    });
    await fc.assert(property, { seed: 17, numRuns: Number(process.env.KEELSON_SHELL_RUNS ?? 800) });
    expect(Math.min(...Object.values(seen))).toBeGreaterThan(50);
  }, 600_000);
});

it.each([
  ["npm test -- -t sum", ["exec(npm test *)"]],
  ["npm run build && git status -s 2>&1", ["exec(npm run build *)", "exec(git status *)"]],
  ["rm -r 'my dir' *.o", ["exec(rm -r 'my dir' '*.o')"]],
  ["npx vitest run a", ["exec(npx vitest *)"]],
  ["git push", ["exec(git push)"]],
  ["node -e 'f(\"it'\\''s\")'", ["exec(node -e 'f(\"it'\\''s\")')"]],
  ["echo $(date) > log", ["exec(echo $(date) > log)"]],
])("offers the narrowest rules for %j, and they allow it", async (command, allow) => {
  expect(rulesForCommand(command)).toEqual(allow);
  const verdictOf = await judge({ allow });
  expect([await verdictOf(command), await verdictOf("rm -r 'my dir' src a.o")]).toEqual(["allow", undefined]);
});
