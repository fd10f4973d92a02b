import { expect, it, onTestFinished } from "vitest";
import { pytest, pytestBin } from "../../support/companion.js";
import { startMariaDb, startPostgres } from "./servers.js";

const DRIVERS = [
  "psycopg2-binary",
  "psycopg[binary]",
  "pymysql",
  // The C extension of the latest wheels needs a newer OpenSSL than Debian 12 has.
  "mysql-connector-python==9.0.0",
  "snowflake-connector-python",
  "redshift-connector",
  "trino",
  "dagster-postgres==0.29.27",
  "asyncpg",
  "pg8000",
  "pyodbc",
  "google-cloud-bigquery",
  "databricks-sql-connector",
  "clickhouse-connect[async]",
  "chdb",
  "clickhouse-driver",
];

async function passes(file, env) {
  const { stdout } = await pytest(await pytestBin("1.13", DRIVERS), [`tests/databases/${file}`], env);
  expect(stdout).toMatch(/^\d+ passed/m);
}

it("captures psycopg 2 and 3, asyncpg and pyodbc against a real Postgres", async () => {
  const { port, stop } = await startPostgres();
  onTestFinished(stop);
  await passes("test_postgres.py", { TEST_POSTGRES_PORT: String(port) });
});

it("loses no run when Dagster's Postgres storage commits events out of order", async () => {
  const { port, stop } = await startPostgres();
  onTestFinished(stop);
  await passes("test_postgres_storage.py", { TEST_POSTGRES_PORT: String(port) });
});

it("leaves each driver as it is without dagspan, outside a step", async () => {
  const { port, stop } = await startPostgres();
  onTestFinished(stop);
  await passes("test_unchanged.py", { TEST_POSTGRES_PORT: String(port) });
});

it("captures PyMySQL and mysql-connector against a real MariaDB", async () => {
  const { port, stop } = await startMariaDb();
  onTestFinished(stop);
  await passes("test_mysql.py", { TEST_MYSQL_PORT: String(port) });
});

it("captures ClickHouse on chDB, and the other warehouses through their drivers' own classes", () =>
  passes("test_warehouses.py"));
