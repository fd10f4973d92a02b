import { hostname } from "node:os";
import type { AlertSettings } from "../../alerts/settings.js";
import { readVariable, SettingError } from "../../src/platform/settings.js";
import type { Destination, DestinationContext } from "./destination.js";

/** A command that ends by itself has nobody waiting for it to stop, and each message starts a Python process. */
const UNHURRIED_MS = 120_000;
const NO_URL = "not set. Give one or more Apprise URLs, such as slack://… or mailto://….";

export const destination: Destination = {
  // Old files must not page anyone by accident, so `send` and `demo` alert only when told to.
  isConfigured: ({ command }) =>
    command !== "send" && command !== "demo" && ["NOTIFICATION_URLS", "NOTIFICATION_ROUTES"].some(readVariable),

  async createExporter(context) {
    const { AppriseExporter } = await import("../../alerts/apprise-exporter.js");
    const { dagsterUiBaseUrl } = await settingsFor(context);
    const isService = context.command === "serve" || context.command === "watch";
    return new AppriseExporter(
      { dagsterUiBaseUrl, shutdownTimeoutMs: isService ? undefined : UNHURRIED_MS },
      context.watching,
      context.port ? `${hostname()}:${context.port}` : undefined,
    );
  },

  async settings(context) {
    const settings = await settingsFor(context);
    return {
      NOTIFICATION_URLS: settings.urls.map((url) => url.replace(/:.*/s, "://***")).join(", "),
      NOTIFICATION_ROUTES: `${settings.routes.length} set`,
      NOTIFICATION_MONITORED_JOBS: settings.monitoredJobs.join(", ") || "all",
      NOTIFICATION_DAGSTER_UI_BASE_URL: settings.dagsterUiBaseUrl?.replace(/\/\/[^/]*@/, "//") ?? "from each run",
      NOTIFICATION_TITLE_PREFIX: settings.titlePrefix,
      NOTIFICATION_MIN_INTERVAL_SECONDS: settings.minIntervalSeconds,
      NOTIFICATION_RETRY_WAIT_SECONDS: settings.retryWaitSeconds,
      NOTIFICATION_ERROR_DETAIL: settings.errorDetail,
      NOTIFICATION_APPRISE_PATH: settings.apprisePath,
    };
  },

  async check(context) {
    const { checkUrls } = await import("../../alerts/check.js");
    return checkUrls(await settingsFor(context), context.notify === true);
  },
};

async function settingsFor({ dagsterUrl }: DestinationContext): Promise<AlertSettings> {
  const { readAlertSettings, urlsOf } = await import("../../alerts/settings.js");
  const settings = readAlertSettings();
  if (urlsOf(settings).length === 0) throw new SettingError(NO_URL, "NOTIFICATION_URLS");
  return { ...settings, dagsterUiBaseUrl: settings.dagsterUiBaseUrl ?? dagsterUrl };
}
