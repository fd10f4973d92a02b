import { z } from "zod";
import type { DagsterWebserver } from "../../src/dagster/webserver.js";
import { WebApiFault } from "../../src/platform/web-api.js";
import { isQueryFault } from "./faults.js";

export const PAGE_SIZE = 50;
/** Under the 999 values that an old SQLite takes in one statement. */
export const IDS_AT_ONCE = 500;

export const FINISHED = ["SUCCESS", "FAILURE", "CANCELED"];
export const ACTIVE = ["STARTING", "STARTED", "CANCELING"];
const UNFINISHED = [...ACTIVE, "QUEUED", "NOT_STARTED", "MANAGED"];
/** Started, and waiting without a worker. An older Dagster fails a query that names it. */
export const SUSPENDED = "SUSPENDED";

export interface RunsFilter {
  runIds?: string[];
  statuses?: string[];
  updatedAfter?: number;
  createdBefore?: number;
}

const listedRun = z.object({
  id: z.string(),
  jobName: z.string(),
  status: z.string(),
  /** By the database's clock, which may be hours from UTC: compare it only with another of its kind. */
  created: z.number(),
  /** By that clock too. A tag moves it. */
  updateTime: z.number().nullish(),
  /** This and `endTime` are true Unix times, from the process that ran the run. */
  startTime: z.number().nullable(),
  endTime: z.number().nullable(),
});
export type ListedRun = z.output<typeof listedRun>;

const LIST = `query DagspanRuns($filter: RunsFilter, $cursor: String, $limit: Int) {
  runs: runsOrError(filter: $filter, cursor: $cursor, limit: $limit) {
    ... on Runs { results { id: runId jobName status created: creationTime updateTime startTime endTime } } ... on Error { message } } }`;
const COUNT = `query DagspanCount($filter: RunsFilter) {
  runs: runsOrError(filter: $filter) { ... on Runs { count } ... on Error { message } } }`;
const STATUSES = `query DagspanStatuses { statuses: __type(name: "RunStatus") { enumValues { name } } }`;

const statusesAnswer = z.object({ statuses: z.object({ enumValues: z.array(z.object({ name: z.string() })) }) });
const listAnswer = z.object({ runs: z.object({ results: z.array(listedRun) }) });
const countAnswer = z.object({ runs: z.object({ count: z.number() }) });

/** Dagster's list of runs, which is always in the order of their creation, newest first. */
export class RunList {
  #answers: Map<string, Promise<unknown>> | undefined;

  constructor(readonly webserver: DagsterWebserver) {}

  /** A list that asks each question once, for accounts that mostly have the same ones. */
  snapshot(): RunList {
    const list = new RunList(this.webserver);
    list.#answers = new Map();
    return list;
  }

  /** The runs behind the one called `cursor`. If that one has been deleted, Dagster gives none. */
  async page(filter: RunsFilter, cursor?: string, limit = PAGE_SIZE): Promise<ListedRun[]> {
    return (await this.#query(LIST, { filter, cursor, limit }, listAnswer)).runs.results;
  }

  /** Those of these runs that still exist. */
  async among(runIds: string[], statuses?: string[]): Promise<ListedRun[]> {
    // To Dagster an empty list means every run.
    return runIds.length === 0 ? [] : this.page({ runIds, statuses }, undefined, runIds.length);
  }

  async count(filter: RunsFilter): Promise<number> {
    return (await this.#query(COUNT, { filter }, countAnswer)).runs.count;
  }

  /** The statuses that an unfinished run can have on this server. */
  async unfinishedStatuses(): Promise<string[]> {
    return (await this.#knows(SUSPENDED)) ? [...UNFINISHED, SUSPENDED] : UNFINISHED;
  }

  #query<Data>(query: string, variables: object, schema: z.ZodType<Data>): Promise<Data> {
    const key = query + JSON.stringify(variables);
    const answer = this.#answers?.get(key) ?? this.webserver.query(query, variables, schema);
    this.#answers?.set(key, answer);
    return answer as Promise<Data>;
  }

  async #knows(status: string): Promise<boolean> {
    try {
      const { statuses } = await this.#query(STATUSES, {}, statusesAnswer);
      return statuses.enumValues.some(({ name }) => name === status);
    } catch (error) {
      if (!(error instanceof WebApiFault) || error.kind === "unavailable") throw error;
    }
    // A server that hides its schema still names a value that the schema lacks.
    try {
      await this.count({ statuses: [status] });
      return true;
    } catch (error) {
      if (isQueryFault(error) && error.message.includes(status)) return false;
      throw error;
    }
  }
}
