// Runs before every test file, so that no test, nor any child of one, can see the user's settings or leave loopback.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeEach, vi } from "vitest";

// Fast test files share a worker, and with it the libraries. Each gets dagspan's own modules anew.
vi.resetModules();
vi.useRealTimers();

const OURS = /^(CUSTOMER_)?(CONVALESCE|DAGSPAN|DAGSTER|NOTIFICATION|APPRISE|AIRFLOW|OTEL)_|^(NO|FORCE)_COLOR$/;
for (const name of Object.keys(process.env)) if (OURS.test(name)) delete process.env[name];

const root = mkdtempSync(join(tmpdir(), "dagspan-test-"));
process.env.TEST_SCRATCH = root;
process.env.DAGSPAN_STATE_DIR = join(root, "state");
process.env.CONVALESCE_ENDPOINT = "http://127.0.0.1:9";
process.env.NO_PROXY = process.env.no_proxy = "127.0.0.1,localhost";

beforeEach(() => {
  vi.stubEnv("DAGSPAN_STATE_DIR", mkdtempSync(join(root, "state-")));
});
afterEach(() => {
  vi.unstubAllEnvs();
});
afterAll(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
