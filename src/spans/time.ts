import type { HrTime } from "@opentelemetry/api";

/** Float seconds, to the microsecond: Python's clock has no more, and further digits are rounding noise. */
export function toHrTime(seconds: number): HrTime {
  const whole = Math.floor(seconds);
  const micros = Math.round((seconds - whole) * 1e6);
  return micros === 1e6 ? [whole + 1, 0] : [whole, micros * 1000];
}

export function toSeconds([seconds, nanos]: HrTime): number {
  return seconds + nanos / 1e9;
}

/** Two machines' clocks can put an end before its start. */
export function secondsOf({ startTime, endTime }: { startTime: HrTime; endTime: HrTime }): number {
  return Math.max(0, toSeconds(endTime) - toSeconds(startTime));
}

export function byEnd(a: { endTime: HrTime }, b: { endTime: HrTime }): number {
  return toSeconds(a.endTime) - toSeconds(b.endTime);
}

export function elapsed(start: HrTime, end: HrTime): HrTime {
  const nanos = end[1] - start[1];
  return nanos < 0 ? [end[0] - start[0] - 1, nanos + 1e9] : [end[0] - start[0], nanos];
}
