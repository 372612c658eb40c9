// What the tests share. KERNLENS names the executable.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const KERNLENS = path.resolve(process.env.KERNLENS ?? `${ROOT}/target/release/kernlens`);

/** A folder with these files, which lasts as long as the test. */
export function folderWith(test, files) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "kernlens <test> ")));
  test.after(() => fs.rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
  return folder;
}

export const HOST = `${ROOT}/crates/kernlens/tests/cli/fixtures/scripted_host.c`;
