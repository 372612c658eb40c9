// Reports against the SARIF 2.1.0 schema: the copy in Microsoft's package, or the file that SARIF_SCHEMA names.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import test from "node:test";
import Ajv from "ajv-draft-04";
import addFormats from "ajv-formats";
import { HOST, KERNLENS, folderWith } from "./folder.js";

const read = (file) => JSON.parse(fs.readFileSync(file));
const packaged = createRequire(import.meta.url).resolve("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
const validate = addFormats(new Ajv({ strict: false, unicodeRegExp: false })).compile(
  read(process.env.SARIF_SCHEMA ?? packaged),
);

function report(cwd, command, ...words) {
  spawnSync(KERNLENS, [command, "--report", "out.sarif", ...words], { cwd });
  const document = read(`${cwd}/out.sarif`);
  assert.ok(validate(document), JSON.stringify(validate.errors));
  return document;
}

const kinds = (document) => document.runs[0].results.map((result) => result.ruleId).sort();

test("a clean run is valid, and the schema is not idle", (t) => {
  const folder = folderWith(t, { "k.cl": "kernel void k() {}", "k.sim": "k.cl k 1 1 1 1 1 1" });
  const document = report(folder, "sim", "k.sim");
  assert.deepEqual(kinds(document), []);
  document.runs[0].results.push({ message: { text: "" }, level: "fatal" });
  assert.ok(!validate(document));
});

test("findings, markup in paths, unused rules and bad input are valid", (t) => {
  const name = "<é & 'b'>%.cl";
  const folder = folderWith(t, {
    [name]: `#include <h.h>\nkernel void k(global int *a) {\n int x; a[1] = x;\n a[0] = get_local_id(0);\n put(a); put(a);\n}`,
    "h.h": "void put(global int *a) { a[9] = 1; }",
    "k.sim": `${name}\nk\n2 1 1 2 1 1\n<size=8 fill=0>`,
    rules: "kind=deadlock",
  });
  const options = ["--suppressions", "rules", "--build-options", `-I "${folder}"`];
  const document = report(folder, "sim", ...options, "k.sim", "{0}.sim");
  assert.deepEqual([...new Set(kinds(document))], ["data-race", "out-of-bounds", "uninitialized"]);
  const files = document.runs[0].results.map((result) => result.locations[0].physicalLocation.artifactLocation.uri);
  assert.ok(files.map(decodeURIComponent).includes(name));
  assert.equal(document.runs[0].invocations[0].toolExecutionNotifications.length, 2);
});

test("findings about a host, which have no place, are valid", (t) => {
  const cwd = folderWith(t, { "k.cl": "kernel void k(global int *a) { a[4] = 0; }" });
  execFileSync("cc", [HOST, "-o", "host", "-lOpenCL"], { cwd });
  const document = report(cwd, "run", "./host", "bad-argument", "buffer", "1/1");
  assert.deepEqual(kinds(document), ["api-error", "leak", "out-of-bounds"]);
});
