import type { Masker, MaskingOptions } from "../../src/masking/masker.js";
import { createMasker, MASKING_SETTINGS } from "../../src/masking/settings.js";
import { SpanTransform } from "../../src/pipeline/span-transform.js";
import { flag, readOptions } from "../../src/platform/settings.js";
import type { SpanData } from "../../src/spans/span.js";
import { maskApplicationSpan } from "./application/application-span.js";
import { safeDigestsFor } from "./digests/safe-digests.js";
import { maskSpan, suspectsAmong } from "./mask-span.js";
import { resourceMasker } from "./masked-resources.js";
import { personalDataMasker } from "./personal/personal-data.js";
import { informedBy, suspectsOn } from "./run-secrets.js";
import { sqlLiteralRemoval } from "./sql/sql-literals.js";

export interface MaskingProcessorOptions extends MaskingOptions {
  /** True puts `?` for every literal in SQL, and false for none. Default: `DAGSPAN_MASK_SQL_LITERALS`, else for values. */
  sqlLiterals?: boolean;
  /** Masks e-mail addresses, echoed rows and other personal data. Default: `DAGSPAN_MASK_PERSONAL`, else true. */
  personal?: boolean;
}

export const SETTINGS = {
  ...MASKING_SETTINGS,
  sqlLiterals: ["DAGSPAN_MASK_SQL_LITERALS", flag.optional()],
  personal: ["DAGSPAN_MASK_PERSONAL", flag.default(true)],
} as const;

/** Replaces secrets and personal data with `***` everywhere on a span, and declares each place. */
export class MaskingProcessor extends SpanTransform {
  readonly #options: MaskingOptions;
  /** For use outside a pipeline. */
  readonly #masker: Masker;
  readonly #maskResource = resourceMasker();
  readonly #withoutSqlLiterals: (span: SpanData) => SpanData;
  readonly #maskPersonal: (span: SpanData) => SpanData;

  constructor(options: MaskingProcessorOptions = {}) {
    super();
    const { sqlLiterals, personal, ...masking } = readOptions(SETTINGS, options);
    this.#options = masking;
    this.#masker = createMasker(masking);
    this.#withoutSqlLiterals = sqlLiteralRemoval(sqlLiterals);
    this.#maskPersonal = personal ? personalDataMasker() : (span) => span;
  }

  /** @internal */
  maskingOptions(): MaskingOptions {
    return this.#options;
  }

  process(given: SpanData, masker: Masker = this.#masker): SpanData {
    const span = maskApplicationSpan(given, masker);
    const suspects = suspectsOn(span, masker);
    if (suspects.length > 0 || this.#maskResource(span.resource, masker) !== span.resource)
      return this.#mask(span, masker, informedBy([span], masker, suspects));
    // A span with no secret is read once, unless the values that leave its SQL bring other words together.
    const bare = this.#withoutSqlLiterals(span);
    return this.#maskPersonal(bare === span ? span : maskSpan(bare, masker, span.resource));
  }

  override forRun(spans: readonly SpanData[], masker: Masker = this.#masker): Pick<SpanTransform, "process"> {
    const forRun = masker.remembering();
    const informed = informedBy(spans, forRun);
    const withSafeDigests = safeDigestsFor(spans, informed);
    return { process: (span) => withSafeDigests(this.#mask(span, masker, informed)) };
  }

  /** The resource goes through the lasting masker first, so that runs share it unless it holds a secret of theirs. */
  #mask(span: SpanData, lasting: Masker, informed: Masker): SpanData {
    const shared = this.#maskResource(span.resource, lasting);
    const mayHoldMore =
      informed !== lasting && (shared.asyncAttributesPending || suspectsAmong(shared.attributes, informed));
    const resource = mayHoldMore ? this.#maskResource(shared, informed) : shared;
    // Secrets go first: one that has lost a part is no longer recognised.
    return this.#maskPersonal(maskSpan(this.#withoutSqlLiterals(span), informed, resource));
  }
}
