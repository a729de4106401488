import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { exec, until } from "../cli/harness.ts";
import { TOKEN, tokenOf } from "./gateway.ts";
import { callTo, gate, inChromium, openConsole, soon } from "./harness.ts";

inChromium("the conversation", () => {
  test("a message starts a session, and the next one goes on with it", async () => {
    const { page, log, say, status, requests } = await openConsole(["Hello, **reader**.", "Still here."]);
    await page.getByText("No sessions yet").waitFor();
    await say("Say hello");
    await status("Completed");
    expect(await log.locator("strong").allTextContents()).toEqual(["reader"]);
    await page.getByRole("link", { name: /Say hello Completed/ }).waitFor();

    await say("Again");
    await log.locator(".messages").getByText("Still here.").waitFor();
    expect(await log.locator(".prose").allTextContents()).toEqual([
      "Say hello",
      "Hello, reader.",
      "Again",
      "Still here.",
    ]);
    expect(requests.map(({ messages }) => messages.length)).toEqual([1, 3]);
  });

  test("a failed attempt's text is taken back, and its recovery appears while the run goes on", async () => {
    const answer = gate("The whole answer.");
    const falseStart = faults.cut({ text: `A false start${" and on".repeat(1000)}`, gapMs: 200 });
    const script = [falseStart, faults.http(503, { error: { message: "The racks are on fire" } }), answer.held];
    // The doomed reply drags on until the page has shown it, however slow the machine is.
    const { log, say, status, stage } = await openConsole(script);
    await say("Go");
    await log.getByText("A false start").waitFor();
    stage.pace = 0;
    await log.getByText("The racks are on fire").waitFor();
    answer.open();
    expect(await log.textContent()).not.toContain("A false start");
    expect(await log.getByRole("list", { name: "Latest recoveries" }).textContent()).toMatch(
      /Connection lost at step 1 on scripted.*try again/,
    );
    await status("Completed");
    expect(await log.locator(".reply .prose").allTextContents()).toEqual(["The whole answer."]);
  });

  test("a call runs only once it is approved, and one that is denied never does", async () => {
    const { page, log, say, button, status, file } = await openConsole([
      exec("echo yes >> one.txt"),
      exec("echo no >> two.txt"),
      "Done.",
    ]);
    const approval = page.getByRole("region", { name: "exec needs approval" });
    await say("Write two files");
    expect(await approval.getByRole("definition").textContent()).toBe("echo yes >> one.txt");
    expect(file("one.txt")).toBeUndefined();
    await button("Approve").click();
    await approval.getByText("two.txt").waitFor();
    await button("Deny").click();
    await status("Completed");
    expect([file("one.txt"), file("two.txt")]).toEqual(["yes\n", undefined]);
    expect(await log.locator(".call .badge").allTextContents()).toEqual(["Done", "Denied"]);
  });

  test("calls that wait together are decided one by one, and each is labelled with its own state", async () => {
    const calls = ["left", "right"].flatMap((name) => exec(`echo ok >> ${name}.txt`).calls);
    const { page, log, say, status, file } = await openConsole([{ calls }, "Done."]);
    const labels = () => log.locator(".call .badge").allTextContents();
    const decide = (name, verdict) =>
      page.locator(".approval", { hasText: name }).getByRole("button", { name: verdict }).click();
    await say("Write two files");
    await soon(labels).toEqual(["Needs approval", "Needs approval"]);
    await decide("left.txt", "Approve");
    await soon(labels).toEqual(["Done", "Needs approval"]);
    await decide("right.txt", "Deny");
    await status("Completed");
    expect([file("left.txt"), file("right.txt"), await labels()]).toEqual(["ok\n", undefined, ["Done", "Denied"]]);
  });

  test("a call that was approved with other arguments shows those that it ran with", async () => {
    const { page, log, say, button, link, status } = await openConsole([exec("echo asked"), "Done."]);
    await say("Go");
    await button("Change").click();
    await page.getByLabel("Arguments to run it with").fill('{"command": "echo allowed"}');
    await button("Approve").click();
    await status("Completed");
    expect(await log.locator(".call-line").textContent()).toBe("exec changed echo allowed");
    await link("Timeline").click();
    expect(await page.locator(".row-name", { hasText: "Approved by" }).textContent()).toContain("echo allowed");
  });

  test("denying a call that another tab has approved says so", async () => {
    const { page, say, button, call, freeze, status } = await openConsole([exec("true")]);
    await say("Go");
    await button("Deny").waitFor();
    const thaw = await freeze(/v1\/sessions\//);
    const [{ runId }] = (await call("runs?status=paused")).runs;
    await call(`runs/${runId}/approvals`, { approved: true });
    await button("Deny").click();
    thaw();
    await status("Completed");
    await soon(() => page.getByRole("alert").allTextContents()).toEqual([
      expect.stringMatching(/already been approved by/),
    ]);
  });

  test("Markdown is drawn, arithmetic keeps its asterisks, and a long answer stays whole", async () => {
    const table = "| Name | Size |\n|---|--:|\n| a.txt | 12 |";
    const sums = "2**3 + 4**5, __init__, a*b*c, src/*.ts and lib/*.ts, &amp; <b>, C:\\logs\\*.txt, D:\\.git";
    const { log, say, status } = await openConsole([
      `# Plan\n\n- one\n- *two*\n\n3. three\n\n${table}\n\n${sums}\n\n${"Words. ".repeat(3500)}\n\nThe end.`,
    ]);
    await say("Keep **my** marks");
    await status("Completed");
    const reply = log.locator(".messages .reply");
    const texts = (selector) => reply.locator(selector).allTextContents();
    expect([await texts("h3"), await texts("li"), await texts("td"), await texts("em")]).toEqual([
      ["Plan"],
      ["one", "two", "three"],
      ["a.txt", "12"],
      ["two"],
    ]);
    expect(await texts("p")).toEqual([sums, expect.any(String), "The end."]);
    expect(await log.locator(".said .prose").textContent()).toBe("Keep **my** marks");
  });

  test("an approval spells out hidden and reordering characters", async () => {
    const { page, say } = await openConsole([exec("echo \u202etxt.a\u200b\u00a0b\r\u{e0041}\necho two")]);
    await say("Go");
    const approval = page.getByRole("region", { name: "exec needs approval" });
    expect(await approval.getByRole("definition").textContent()).toBe(
      "echo U+202Etxt.aU+200BU+00A0bU+000DU+E0041\necho two",
    );
    expect(await approval.getByRole("alert").textContent()).toContain("5 hidden characters");
  });

  test("a run that the command line paused can be approved", async () => {
    const id = "a b/c?d#e&f+é%";
    const { button, status, file } = await openConsole([exec("echo ok > cli.txt"), "Done."], {
      before: ({ start }) => once(start(["run", "Write it", "--session", id]), "exit"),
      hash: `${new URLSearchParams({ session: id })}`,
    });
    await button("Approve").click();
    await status("Completed");
    expect(file("cli.txt")).toBe("ok\n");
  });

  test("HTML from a user, a provider, a tool and a model stays text", async () => {
    const html = `<img src="/probe" onerror="window.ran=1"><script>window.ran=1</script><b id="made">x</b>`;
    const script = [
      faults.http(500, { error: { message: `Oops <b id="made">x</b>` } }),
      { calls: [{ name: "read", args: { path: "page.html" } }] },
      `${html} [a](javascript:alert(1)) ![b](/probe)`,
    ];
    const { page, log, say, status, link } = await openConsole(script, {
      before: ({ cwd }) => writeFileSync(join(cwd, "page.html"), html),
    });
    const traces = () =>
      page.evaluate(() => [window.ran, document.querySelector("#made, body script, [src*=probe], [href^=javascript]")]);
    await say(html);
    await status("Completed");
    await log.locator(".call summary").click();
    expect(await log.locator(".call pre").textContent()).toContain(html);
    expect(await log.locator(".reply .prose").textContent()).toContain(html);
    expect(await traces()).toEqual([undefined, null]);

    await link("Timeline").click();
    await page.locator(".row.tool summary").click();
    expect(await page.locator(".row.tool pre").textContent()).toContain(html);
    expect(await traces()).toEqual([undefined, null]);
  });

  test("the content security policy is in force, and a violation would be noticed", async () => {
    const { page, box, faults: seen } = await openConsole([]);
    await box.waitFor();
    await page.evaluate(() =>
      document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = 1" })),
    );
    await until(() => seen.length > 0);
    expect(seen.splice(0)).toEqual(["script-src-elem inline"]);
    expect(await page.evaluate(() => window.ran)).toBeUndefined();
  });

  test("a steer joins the run, and a queued message starts another", async () => {
    const first = gate({ calls: [{ name: "read", args: { path: "." } }] });
    const { page, log, say, requests } = await openConsole([first.held, "In French, then.", "And the next job."]);
    await say("Start");
    await until(() => requests.length === 1);
    await say("Use French", "Steer");
    await log.locator(".waiting").getByText("Use French").waitFor();
    await say("Next job", "Queue");
    await log.locator(".waiting").getByText("Next job").waitFor();
    first.open();
    await log.locator(".messages").getByText("And the next job.").waitFor();
    expect(requests.map(({ messages }) => messages.at(-1).text)).toEqual(["Start", "Use French", "Next job"]);
    expect(await log.locator(".waiting").count()).toBe(0);
    await page.getByText("2 runs").waitFor();
  });

  test("a steer and a queued message outlast a reload, and can be withdrawn", async () => {
    const first = gate("Started.");
    const { page, log, say, status, requests } = await openConsole([first.held]);
    const waiting = log.locator(".waiting");
    await say("Start");
    for (const [text, way] of [
      ["Use French", "Steer"],
      ["Next job", "Queue"],
    ]) {
      await say(text, way);
      await waiting.getByText(text).waitFor();
    }
    await page.reload();
    for (const text of ["Use French", "Next job"]) {
      await waiting.filter({ hasText: text }).getByRole("button", { name: "Withdraw" }).click();
      await waiting.getByText(text).waitFor({ state: "detached" });
    }
    first.open();
    await status("Completed");
    expect(requests).toHaveLength(1);
  });

  test("a steer whose answer was lost is delivered once, even if its run has ended by the retry", async () => {
    const first = gate("Started.");
    const { page, log, box, say, button, status, requests } = await openConsole([first.held, "In French."]);
    await say("Start");
    await until(() => requests.length === 1);
    await page.route(/steer$/, (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await say("Use French", "Steer");
    await page.getByText("Not sent.").waitFor();
    first.open();
    await status("Completed");
    await button("Send").click();
    await soon(() => box.inputValue()).toBe("");
    await page.reload();
    await status("Completed");
    expect(await log.locator(".said .prose").allTextContents()).toEqual(["Start", "Use French"]);
  });

  test("an abort warns of a queued message, and takes a steer with it", async () => {
    const { page, log, say, button, status, requests } = await openConsole([faults.stall("Half"), "Queued one done."]);
    await say("Start");
    await log.getByText("Half").waitFor();
    for (const [text, way] of [
      ["Use French", "Steer"],
      ["Next job", "Queue"],
    ]) {
      await say(text, way);
      await log.locator(".waiting").getByText(text).waitFor();
    }
    await button("Abort").click();
    await page.getByRole("dialog").getByText("1 queued message will start").waitFor();
    await button("Abort only this run").click();
    await log.locator(".messages").getByText("Queued one done.").waitFor();
    await status("Completed");
    expect(requests.at(-1).text).toMatch(/Next job/);
    expect(requests.at(-1).text).not.toMatch(/French/);
  });

  test("a message that is queued before a pause leaves the approval standing", async () => {
    const first = gate(exec("echo ok > kept.txt"));
    const { log, say, button, status, file } = await openConsole([first.held, "Written.", "Next one done."]);
    await say("Start");
    await say("Next job", "Queue");
    await log.locator(".waiting").getByText("Next job").waitFor();
    first.open();
    await status("Needs approval");
    await button("Approve").click();
    await log.locator(".messages").getByText("Next one done.").waitFor();
    expect(file("kept.txt")).toBe("ok\n");
  });

  test("a draft outlasts another page and a reload, but not a sign-out", async () => {
    const { page, box, link, button } = await openConsole([], { hash: "view=new" });
    await box.fill("Half a thought");
    await link("Runs").click();
    await page.reload();
    await link("New session").click();
    expect(await box.inputValue()).toBe("Half a thought");
    await button("Sign out").click();
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  });

  test("a draft and its files do not pass to the next person in the tab", async () => {
    const { page, box, url } = await openConsole([], { hash: "view=new" });
    await box.fill("Secret");
    const file = { name: "pay.txt", mimeType: "text/plain", buffer: Buffer.from("Salaries") };
    await page.locator("input[type=file]").setInputFiles(file);
    await page.getByText("pay.txt").waitFor();
    await page.goto(`${url}/#token=${encodeURIComponent(tokenOf("ann"))}&view=new`);
    await soon(() => box.inputValue()).toBe("");
    expect(await page.getByText("pay.txt").count()).toBe(0);
  });

  test("a delayed message says when it is due", async () => {
    const { log } = await openConsole([], {
      before: ({ call }) => call("runs", { sessionId: "s", prompt: "Later", delayMs: 600_000 }),
      hash: "session=s",
    });
    await log.getByText("Delayed until").waitFor();
  });

  test("a table with more cells than headings loses none of them", async () => {
    const { log, say, status } = await openConsole([
      "| Field | Type |\n|---|---|\n| id | `string | null`, never empty |",
    ]);
    await say("Describe it");
    await status("Completed");
    expect(await log.locator(".messages .reply").textContent()).toContain("`string | null`, never empty");
  });

  test("an agent is chosen, a file attached, and the next message keeps the agent", async () => {
    const { page, log, say, status, requests } = await openConsole(["Read.", "Again."]);
    await page.getByLabel("Agent").selectOption("clerk");
    const buffer = Buffer.from("Milk and eggs");
    await page.locator("input[type=file]").setInputFiles({ name: "list.txt", mimeType: "text/plain", buffer });
    await say("Read this");
    await status("Completed");
    await log.locator(".said").getByText("list.txt").waitFor();
    await say("More");
    await log.locator(".messages").getByText("Again.").waitFor();
    expect(requests[0].text).toContain("Milk and eggs");
    expect(requests.map(({ system }) => system)).toEqual(Array(2).fill(expect.stringContaining("A clerk.")));
  });

  test("a refused connection is called that, and the run is resumed with another model and limit", async () => {
    const options = { model: "dead/model", limits: { maxDurationMs: 1500 } };
    const { page, log, button, status, call } = await openConsole([callTo("read", { path: "." })], {
      before: ({ run }) => run({ sessionId: "s", prompt: "Go", ...options }),
      hash: "session=s",
    });
    await status("Blocked");
    await log.getByText("Connection refused").first().waitFor();
    await button("Resume with…").click();
    await page.getByLabel("Model").fill("scripted/model");
    await page.getByLabel("Minutes at most").fill("5");
    await page.keyboard.press("Enter");
    await status("Completed");
    expect((await call("sessions/s")).runs[0].result.model).toBe("scripted/model");
  });

  test("a run can be aborted, and then resumed", async () => {
    const { log, say, button, status } = await openConsole([faults.stall("Half a thought"), "A whole one."]);
    await say("Think");
    await log.getByText("Half a thought").waitFor();
    await button("Abort").click();
    await status("Aborted");
    expect(await log.textContent()).not.toContain("Half a thought");
    await button("Resume").click();
    await status("Completed");
    expect(await log.locator(".reply .prose").allTextContents()).toEqual(["A whole one."]);
  });

  test("a cut connection goes on from the last event, and repeats no text", async () => {
    const { page, url, log, say } = await openConsole([faults.stall("Said once")]);
    const streams = [];
    const proxy = createServer((incoming, outgoing) => {
      const { method, headers } = incoming;
      if (incoming.url.endsWith("/events")) streams.push({ outgoing, lastEventId: headers["last-event-id"] });
      const onward = request(url + incoming.url, { method, headers }, (answer) => {
        outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.on("error", () => {}).pipe(outgoing);
      });
      incoming.pipe(onward.on("error", () => outgoing.destroy()));
    });
    await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => proxy.close().closeAllConnections());
    page.removeAllListeners("request");
    await page.goto(`http://127.0.0.1:${proxy.address().port}/#token=${TOKEN}`);

    await say("Go");
    await log.getByText("Said once").waitFor();
    streams[0].outgoing.destroy();
    await until(() => streams.length === 2);
    await page.getByText("The live stream was cut.").waitFor({ state: "hidden" });
    expect(streams.map(({ lastEventId }) => lastEventId)).toEqual([undefined, expect.stringMatching(/^[1-9]\d*$/)]);
    expect(await log.locator(".draft").allTextContents()).toEqual(["Said once"]);
  });

  test("after kill -9 it says so, keeps what could not be sent, and follows the run when the gateway is back", async () => {
    const { page, log, box, say, status, kill, serve } = await openConsole([
      faults.stall("Before the crash"),
      "After the crash.",
    ]);
    await say("Go");
    await log.getByText("Before the crash").waitFor();
    await kill();
    await page.getByText("Reconnecting.").waitFor();
    await say("Are you there?", "Steer");
    await page.getByText("Not sent.").waitFor();
    await serve();
    await status("Completed");
    expect(await log.locator(".reply .prose").allTextContents()).toEqual(["After the crash."]);
    expect(await box.inputValue()).toBe("Are you there?");
  });
});
