import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import { expect, it } from "vitest";
import { protobufEncoding } from "../../../exporters/otlp/protobuf.js";
import { copySpan } from "../../../src/spans/span.js";

it("writes a value's own members, and none that it inherits", () => {
  const blank = new BasicTracerProvider().getTracer("test").startSpan("work");
  blank.end();
  const value = Object.assign(Object.create({ inherited: "canary" }), { own: "kept" });
  const written = Buffer.from(protobufEncoding().span(copySpan(blank, { attributes: { value } })));
  expect([written.includes("kept"), written.includes("canary")]).toEqual([true, false]);
});
