import { type Account, enter, newAccount, wholeOf } from "./account.js";
import type { Change, Note } from "./ledger-format.js";

const MAX_ACCOUNTS = 20;

/** What a ledger's changes add up to. */
export class LedgerState {
  downSince: number | undefined;
  readonly notes = new Map<string, Note>();
  readonly #accounts = new Map<number, Account>();

  constructor(changes: Change[] = []) {
    for (const change of changes) this.apply(change);
  }

  /** The last that was used comes first. */
  get accounts(): Account[] {
    return [...this.#accounts.values()].reverse();
  }

  apply({ to = [], used = [], close = [], notes = [], downSince, ...entry }: Change): void {
    if (downSince !== undefined) this.downSince = downSince ?? undefined;
    for (const id of to) {
      if (entry.begin) this.#accounts.set(id, newAccount(id, entry.begin));
      const account = this.#accounts.get(id);
      if (account) enter(account, entry);
    }
    for (const account of used.flatMap((id) => this.#accounts.get(id) ?? [])) {
      this.#accounts.delete(account.id);
      this.#accounts.set(account.id, account);
    }
    const stale = used.length > 0 ? this.accounts.slice(MAX_ACCOUNTS).map(({ id }) => id) : [];
    for (const id of [...close, ...stale]) this.#accounts.delete(id);
    for (const [id, note] of notes) this.notes.set(id, { ...this.notes.get(id), ...note });
    for (const id of entry.remove ?? []) if (!this.#isOpen(id)) this.notes.delete(id);
  }

  /** The fewest changes that make this state. */
  folded(): Change[] {
    const accounts = [...this.#accounts.values()].map((account) => ({ to: [account.id], ...wholeOf(account) }));
    return [...accounts, { notes: [...this.notes].filter(([id]) => this.#isOpen(id)), downSince: this.downSince }];
  }

  #isOpen(id: string): boolean {
    return this.accounts.some(({ open }) => open.has(id));
  }
}
