import { writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { systemClock } from "../../src/core/clock.ts";
import { faults } from "../../src/testing/index.ts";
import { exec, until } from "../cli/harness.ts";
import { gate, inChromium, inTurn, openConsole, TOKEN } from "./harness.ts";

inChromium("the conversation", () => {
  test("a message starts a session, and the next one goes on with it", async () => {
    const { page, log, say, status, provider } = await openConsole(["Hello, **reader**.", "Still here."]);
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
    expect(provider.requests.map(({ messages }) => messages.length)).toEqual([1, 3]);
  });

  test("a failed attempt's text is taken back, and its recovery appears while the run goes on", async () => {
    const answer = gate("The whole answer.");
    const falseStart = faults.cut({ text: `A false start${" and on".repeat(1000)}`, gapMs: 200 });
    const script = inTurn(falseStart, faults.http(503, { error: { message: "The racks are on fire" } }), answer.held);
    // The doomed reply drags on until the page has shown it, however slow the machine is.
    let pace = 1;
    const clock = { ...systemClock, after: (ms, fire) => systemClock.after(ms * pace, fire) };
    const { log, say, status } = await openConsole(script, { clock });
    await say("Go");
    await log.getByText("A false start").waitFor();
    pace = 0;
    await log.getByText("The racks are on fire").waitFor();
    answer.open();
    expect(await log.textContent()).not.toContain("A false start");
    expect(await log.getByRole("list", { name: "Latest recoveries" }).textContent()).toMatch(
      /Timeout at step 1 on scripted.*try again/,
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
    expect(await log.locator(".call .badge").allTextContents()).toEqual(["Done", "Error"]);
  });

  test("calls that wait together are decided one by one", async () => {
    const calls = ["one", "two"].flatMap((name) => exec(`echo ok >> ${name}.txt`).calls);
    const { page, say, status, file } = await openConsole([{ calls }, "Done."]);
    const decide = (name, verdict) =>
      page.locator(".approval", { hasText: name }).getByRole("button", { name: verdict }).click();
    await say("Write two files");
    await decide("two.txt", "Approve");
    await page.locator(".approval", { hasText: "two.txt" }).waitFor({ state: "detached" });
    await decide("one.txt", "Deny");
    await status("Completed");
    expect([file("one.txt"), file("two.txt")]).toEqual([undefined, "ok\n"]);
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
      before: ({ keelson }) => keelson(["run", "Write it", "--session", id]),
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
      `${html} [a](javascript:alert(1))`,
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
    const { page, log, say, provider } = await openConsole(inTurn(first.held, "In French, then.", "And the next job."));
    await say("Start");
    await until(() => provider.requests.length === 1);
    await say("Use French", "Steer");
    await log.locator(".waiting").getByText("Use French").waitFor();
    await say("Next job", "Queue");
    await log.locator(".waiting").getByText("Next job").waitFor();
    first.open();
    await log.locator(".messages").getByText("And the next job.").waitFor();
    expect(provider.requests.map(({ messages }) => messages.at(-1).text)).toEqual(["Start", "Use French", "Next job"]);
    expect(await log.locator(".waiting").count()).toBe(0);
    await page.getByText("2 runs").waitFor();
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
    const { page, log, box, say, status, server, serveAgain } = await openConsole([
      faults.stall("Before the crash"),
      "After the crash.",
    ]);
    await say("Go");
    await log.getByText("Before the crash").waitFor();
    server.child.kill("SIGKILL");
    await page.getByText("Reconnecting.").waitFor();
    await say("Are you there?", "Steer");
    await page.getByText("Not sent.").waitFor();
    await serveAgain();
    await status("Completed");
    expect(await log.locator(".reply .prose").allTextContents()).toEqual(["After the crash."]);
    expect(await box.inputValue()).toBe("Are you there?");
  });
});
