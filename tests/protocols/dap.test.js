// `kernlens dap`, driven by the client that VS Code's authors publish for testing adapters.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { DebugClient } from "@vscode/debugadapter-testsupport";
import { HOST, KERNLENS, ROOT, folderWith } from "./folder.js";

const SOURCE = `typedef struct { int n; float2 w; } P;
int twice(int v) {
  return 2 * v;
}
kernel void k(global int *a) {
  local int t[4];
  int i = get_global_id(0), l = get_local_id(0);
  P p = {i, (float2)(0.5f, 2)};
  t[l] = twice(i);
  barrier(CLK_LOCAL_MEM_FENCE);
  a[i] += t[3 - l];
}`;
const LAUNCH = "k.cl k 8 1 1 4 1 1\n<size=32 fill=0 dump>";

class Editor extends DebugClient {
  output = "";

  /** Starts the adapter as the VS Code extension does. */
  static async open(t, files) {
    const cwd = folderWith(t, { "k.cl": SOURCE, "k.sim": LAUNCH, ...files });
    const extension = `${ROOT}/editors/vscode`;
    const { runtime, program, type } = JSON.parse(fs.readFileSync(`${extension}/package.json`)).contributes.debuggers[0];
    const env = { ...process.env, PATH: `${path.dirname(KERNLENS)}:${process.env.PATH}` };
    const editor = new Editor(runtime, path.join(extension, program), type, { env });
    Object.assign(editor, { cwd, defaultTimeout: 120_000, source: { path: `${cwd}/k.cl` } });
    editor.on("output", (event) => (editor.output += event.body.output));
    await editor.start();
    t.after(() => editor.stop());
    return editor;
  }

  async begin(launch, breakpoints = []) {
    await Promise.all([this.waitForEvent("initialized"), this.initializeRequest()]);
    await this.launchRequest({ program: "k.sim", cwd: this.cwd, ...launch });
    await this.setBreakpointsRequest({ source: this.source, breakpoints });
    return this.until("configurationDone");
  }

  /** Sends a request that lets the kernel run, and says where it stops. */
  async until(request, args) {
    const [{ body }] = await Promise.all([this.waitForEvent("stopped"), this.send(request, args ?? this.thread)]);
    [this.stopped, this.thread] = [body, { threadId: body.threadId }];
    this.frames = (await this.stackTraceRequest(this.thread)).body.stackFrames;
    return `${body.reason}: thread ${body.threadId} in ${this.frames.map((at) => `${at.name}:${at.line}`).join(" ")}`;
  }

  async finish() {
    const [{ body }] = await Promise.all([
      this.waitForEvent("exited"),
      this.waitForEvent("terminated"),
      this.continueRequest(this.thread),
    ]);
    return body.exitCode;
  }

  async value(expression, frame = this.frames[0]) {
    return (await this.evaluateRequest({ expression, frameId: frame.id })).body.result;
  }

  async children({ variablesReference }) {
    const { variables } = (await this.variablesRequest({ variablesReference })).body;
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  }
}

test("the client's own scenario hits a breakpoint", async (t) => {
  const editor = await Editor.open(t);
  await editor.hitBreakpoint({ program: "k.sim", cwd: editor.cwd }, { ...editor.source, line: 9 });
});

test("steps go into calls, out of them, past a barrier and on to the next work-item", async (t) => {
  const editor = await Editor.open(t);
  const stops = [await editor.begin({ stopOnEntry: true })];
  for (const request of ["next", "next", "stepIn", "stepOut", "next", "next", "next"]) {
    stops.push(await editor.until(request));
  }
  assert.deepEqual(stops, [
    "entry: thread 1 in k:7",
    "step: thread 1 in k:8",
    "step: thread 1 in k:9",
    "step: thread 1 in twice:3 k:9",
    "step: thread 1 in k:9",
    "step: thread 1 in k:10",
    "step: thread 1 in k:11",
    "step: thread 2 in k:11",
  ]);
  assert.equal(await editor.finish(), 0);
  assert.match(editor.output, /a\[4\] = 14\n/);
});

test("work-items are threads, each with its own variables", async (t) => {
  const editor = await Editor.open(t);
  assert.equal(await editor.begin({}, [{ line: 11, condition: "i == 6" }]), "breakpoint: thread 7 in k:11");
  assert.equal(editor.frames[0].source.path, editor.source.path);
  const { threads } = (await editor.threadsRequest()).body;
  assert.deepEqual(
    threads.map((thread) => thread.name),
    [4, 5, 6, 7].map((id) => `work-item (${id},0,0)`),
  );
  const locals = await editor.children((await editor.scopesRequest({ frameId: editor.frames[0].id })).body.scopes[0]);
  assert.deepEqual([locals.t.value, locals.p.value], ["{8,10,12,14}", "{n = 6, w = (0.5,2)}"]);
  const second = (await editor.children((await editor.children(locals.p)).w))["[1]"];
  assert.deepEqual([second.value, await editor.value(second.evaluateName)], ["2", "2"]);
  assert.equal(Object.keys(await editor.children(locals.a)).length, 8);
  const [other] = (await editor.stackTraceRequest({ threadId: threads[0].id })).body.stackFrames;
  assert.equal(await editor.value("t[l] + i", other), "12");
  assert.equal(await editor.value("/group l / 2"), "(4,0,0) to (5,0,0): l / 2 = 0\n(6,0,0) to (7,0,0): l / 2 = 1");
  await assert.rejects(editor.value("zz"), /not found/);
  assert.equal(await editor.until("next", { threadId: threads[3].id }), "step: thread 5 in k:11");
  assert.equal(await editor.value("a[7] - a[6]"), "8");
});

test("function, data and console breakpoints stop the work-item that hits them", async (t) => {
  const editor = await Editor.open(t);
  await editor.begin({ stopOnEntry: true });
  await editor.value("/break 8 workitem 4");
  await editor.setFunctionBreakpointsRequest({ breakpoints: [{ name: "twice", condition: "v == 2" }] });
  const { dataId } = (await editor.dataBreakpointInfoRequest({ name: "a[5]", frameId: editor.frames[0].id })).body;
  await editor.setDataBreakpointsRequest({ breakpoints: [{ dataId }] });
  assert.equal(await editor.until("continue"), "breakpoint: thread 3 in twice:3 k:9");
  assert.equal(await editor.until("continue"), "breakpoint: thread 5 in k:8");
  assert.equal(await editor.until("continue"), "data breakpoint: thread 6 in k:11");
  assert.equal(editor.stopped.text, "a[5]: 0 -> 12");
});

test("a race stops as an exception, and decides the exit status", async (t) => {
  const editor = await Editor.open(t, { "k.cl": SOURCE.replace("barrier(CLK_LOCAL_MEM_FENCE)", "") });
  assert.match(await editor.begin({}), /^exception: thread \d in k:11/);
  assert.match(editor.stopped.text, /^error\[data-race\]/);
  const [{ body }] = await Promise.all([editor.waitForEvent("exited"), editor.value("/quit")]);
  assert.equal(body.exitCode, 1);
});

test("an endless kernel can be paused and ended", async (t) => {
  const editor = await Editor.open(t, { "k.cl": "kernel void k(global int *a) {\n  for (uint n = 1; n; n |= 1) n += 2;\n}" });
  await editor.begin({ stopOnEntry: true });
  await editor.continueRequest(editor.thread);
  assert.match(await editor.until("pause"), /^pause: thread \d in k:2/);
  await Promise.all([editor.waitForEvent("terminated"), editor.terminateRequest({})]);
});

test("a breakpoint in a file holds in each launch of a program that passes its text", async (t) => {
  const editor = await Editor.open(t);
  execFileSync("cc", [HOST, "-o", "host", "-lOpenCL"], { cwd: editor.cwd });
  const launch = { program: "./host", args: ["4/4", "4/4", "read"] };
  assert.equal(await editor.begin(launch, [{ line: 11, condition: "i == 0" }]), "breakpoint: thread 1 in k:11");
  assert.deepEqual([editor.frames[0].source.path, await editor.value("a[0]")], [editor.source.path, "0"]);
  await editor.setBreakpointsRequest({ source: editor.source, breakpoints: [] });
  await editor.setFunctionBreakpointsRequest({ breakpoints: [{ name: "k", condition: "get_global_id(0) == 1" }] });
  assert.equal(await editor.until("continue"), "breakpoint: thread 2 in k:7");
  assert.equal(await editor.value("a[0]"), "6");
  const { source } = editor.frames[0];
  assert.equal((await editor.sourceRequest({ sourceReference: source.sourceReference })).body.content, SOURCE);
  assert.equal(await editor.finish(), 0);
  assert.match(editor.output, /^12 8 4 0\n/m);
});

test("any request gets an answer, before a launch and within one", async (t) => {
  const editor = await Editor.open(t);
  const requests = ["stackTrace", "scopes", "variables", "evaluate", "source", "dataBreakpointInfo", "threads", "?"];
  requests.push("setBreakpoints", "setFunctionBreakpoints", "setDataBreakpoints");
  const values = [null, -1, 0, 1, 2 ** 53, 1e300, "", "a[", "/bt", [], [{}], [{ line: 0, dataId: "[[0,0,0],9,\"i\"]" }], {}];
  const keys = ["threadId", "frameId", "variablesReference", "expression", "sourceReference", "name", "breakpoints"];
  keys.push("source", "start", "count", "levels", "startFrame");
  const pester = async () => {
    for (const [index, request] of requests.flatMap((request) => values.map(() => request)).entries()) {
      for (const stride of [0, 1, 5]) {
        const args = Object.fromEntries(keys.map((key, at) => [key, values[(index + at * stride) % values.length]]));
        await editor.send(request, args).catch((error) => assert.ok(error.message));
      }
    }
  };
  await pester();
  await assert.rejects(editor.launchRequest({ program: "none.sim", cwd: editor.cwd }), /none\.sim/);
  await editor.begin({ stopOnEntry: true });
  await pester();
  assert.equal(await editor.value("6 * 7"), "42");
});

test("a damaged message is answered, and the next one is understood", () => {
  const frame = (body) => `Content-Length: ${body.length}\r\n\r\n${body}`;
  const damaged = ["hello\r\n", frame("{"), frame("[]"), "Content-Length: -1\r\n\r\n", frame("[".repeat(100_000))];
  const input = damaged.join("") + frame('{"seq": 7, "type": "request", "command": "threads"}');
  const { status, stdout } = spawnSync(KERNLENS, ["dap"], { input, encoding: "utf8" });
  const answers = stdout.split(/Content-Length: \d+\r\n\r\n/).filter(Boolean);
  assert.deepEqual([status, answers.map((text) => JSON.parse(text).success)], [0, [...damaged.map(() => false), true]]);
});

test("a breakpoint outside its file is not verified", async (t) => {
  const editor = await Editor.open(t);
  await editor.initializeRequest();
  const breakpoints = [0, 3, 999].map((line) => ({ line }));
  const { body } = await editor.setBreakpointsRequest({ source: editor.source, breakpoints });
  assert.deepEqual(body.breakpoints.map(({ verified }) => verified), [false, true, false]);
});
