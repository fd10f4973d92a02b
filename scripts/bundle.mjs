// Node takes longer to load two hundred small modules than dagspan takes to draw a run, so they are joined.
// Libraries stay outside, where audits see them and their updates reach them. The exceptions are zod, which if installed
// shares its settings with the host's through the global object, and three small ones that CommonJS cannot load.
// uPlot is bundled too, as it runs only in the report's page.
import { execSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { build } from "rolldown";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const privateZod = {
  name: "private-zod",
  transform: (code) => (code.includes("__zod_global") ? `const globalThis = {};\n${code}` : null),
};

/** The licences of the packages whose code is in a chunk, as comments. */
function licences({ moduleIds }) {
  const names = new Set(moduleIds.flatMap((id) => /(?<=node_modules.)(?:@[\w-]+.)?[\w-]+/.exec(id) ?? []));
  const licenceOf = (folder) =>
    readFileSync(
      join(
        folder,
        readdirSync(folder).find((file) => /^license/i.test(file)),
      ),
    );
  return [...names].map((name) => `/*! ${name}\n\n${licenceOf(`node_modules/${name}`)}*/`).join("\n");
}

const bundle = (input, output) =>
  build({
    input,
    platform: "node",
    external: Object.keys(dependencies).map((name) => new RegExp(`^${name}(/|$)`)),
    plugins: [privateZod],
    output: { chunkFileNames: "chunks/[name]-[hash].js", cleanDir: true, postFooter: licences, ...output },
  });

// Left alone, the bundler makes a file for each set of modules that some commands share: 58 for one that draws a run.
const groups = [
  { name: "base", test: /src.(?:masking|platform.(?:log|settings|json|terminal|counters|version)\.ts)/ },
  { name: "runs", test: /processors.default-chain|src.(?:pipeline|input)|receivers.files/ },
];
await bundle({ index: "index.ts", "cli/main": "cli/main.ts" }, { dir: "dist", codeSplitting: { groups } });
// Jest has no `import()` unless it is run with an experimental flag.
await bundle({ index: "index.ts" }, { dir: "dist/cjs", format: "cjs", dynamicImportInCjs: false });

// The report's page holds these two files, and the licences in them.
await build({
  input: "report/page/browser/main.ts",
  platform: "browser",
  // uPlot hands the browser's language to Intl as it loads, which throws for Linux's `en-US@posix`.
  transform: { define: { navigator: '{ "language": "en-US" }' } },
  output: { file: "dist/page/script.js", format: "iife", minify: true, postFooter: licences },
});
const ownStyles = ["base", "views", "narrow"].map((name) => `report/page/styles/${name}.css`);
const styles = ["node_modules/uplot/dist/uPlot.min.css", ...ownStyles];
writeFileSync("dist/page/style.css", styles.map((file) => readFileSync(file, "utf8")).join("\n"));

// RunRecord and the options are inferred from schemas, so zod's types go along with its code.
execSync("tsc -p tsconfig.build.json", { stdio: "inherit" });
for (const file of readdirSync("dist", { recursive: true }).filter((name) => name.endsWith(".d.ts"))) {
  const path = join("dist", file);
  const zod = `./${posix.relative(posix.dirname(file.replaceAll("\\", "/")), "zod/index.js")}`;
  writeFileSync(path, readFileSync(path, "utf8").replace(/(?<=from |import\()"zod"/g, `"${zod}"`));
}
const filter = (path) => path.endsWith(".d.ts") || statSync(path).isDirectory();
for (const part of ["index.d.ts", "v4/classic", "v4/core", "v4/locales"])
  cpSync(join("node_modules/zod", part), join("dist/zod", part), { recursive: true, filter });

// The nearest package.json decides which kind of module a declaration describes, so CommonJS has a copy of its own.
for (const file of readdirSync("dist", { recursive: true }).filter((name) => name.endsWith(".d.ts")))
  cpSync(join("dist", file), join("dist/cjs", file));
writeFileSync("dist/cjs/package.json", '{ "type": "commonjs" }\n');
