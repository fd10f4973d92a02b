// `npm run bench` runs the parts about speed, `npm run bench -- all` the long ones too, and `npm run bench -- send scale`
// those named. Each has the machine to itself in turn, and a process of its own.
import { execFileSync } from "node:child_process";
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";

const SPEED = ["send", "scale", "relay", "masking", "otlp", "capture", "startup"];
const ENDURANCE = ["burst", "backlog", "long-log", "alerts", "metrics", "report"];
const NAMES = [...SPEED, ...ENDURANCE];

const asked = process.argv.slice(2).flatMap((name) => (name === "all" ? NAMES : name));
const unknown = asked.find((name) => !NAMES.includes(name));
if (unknown) throw new Error(`There is no benchmark called ${unknown}. Choose from all, ${NAMES.join(", ")}.`);

console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}`);
for (const name of asked.length > 0 ? asked : SPEED) {
  console.log();
  const start = performance.now();
  execFileSync(process.execPath, [fileURLToPath(new URL("part.js", import.meta.url)), name], { stdio: "inherit" });
  console.log(`  (${name} took ${((performance.now() - start) / 1000).toFixed(0)} s)`);
}
