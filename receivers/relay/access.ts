import { hash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { BlockList, isIPv6 } from "node:net";
import { SettingError } from "../../src/platform/settings.js";
import { Refusal } from "./refusal.js";

export function isLoopback(host: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet("127.0.0.0", 8);
  loopback.addAddress("::1", "ipv6");
  return host.toLowerCase() === "localhost" || loopback.check(host, isIPv6(host) ? "ipv6" : "ipv4");
}

/** A check that throws a Refusal for a request that may not post runs. Only loopback can do without a token. */
export function gatekeeper(
  host: string,
  token: string | undefined,
  otherKey?: string,
): (request: IncomingMessage) => void {
  if (token === undefined && !isLoopback(host)) {
    throw new SettingError(
      `Other machines could reach a relay on "${host}". Set DAGSPAN_TOKEN, such as to the output of \`openssl rand -hex 32\`.`,
    );
  }
  // Digests are of one length, so the comparison does not give away the token's.
  const expected = token === undefined ? undefined : [token, otherKey ?? token].map(digest);
  return ({ headers }) => {
    // Any page that the user opens can post to loopback, but a browser always says which page it was.
    if (headers.origin !== undefined) throw new Refusal("browser", "The relay takes no requests from web pages.");
    // Convalesce's client cannot be made to send no key, so without a token any will do.
    if (!expected) return;
    const given = bearerOf({ headers }) ?? "";
    if (expected.some((key) => timingSafeEqual(digest(given), key))) return;
    throw new Refusal("unauthorized", "The bearer token is missing, or is not the relay's DAGSPAN_TOKEN.");
  };
}

export function bearerOf({ headers }: Pick<IncomingMessage, "headers">): string | undefined {
  return /^Bearer +(.+)$/i.exec(headers.authorization ?? "")?.[1];
}

function digest(text: string): Buffer {
  return hash("sha256", text, "buffer");
}
