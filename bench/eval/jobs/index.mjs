import * as files from "./files.mjs";
import * as home from "./home.mjs";
import * as office from "./office.mjs";
import * as shop from "./shop.mjs";

/** The jobs of a group share their tools, and so the start of their prompt, which the server then has in its cache. */
export const JOBS = Object.entries({ shop, office, home, files }).flatMap(([group, { jobs, tools }]) =>
  jobs.map((job) => ({ ...job, group, tools })),
);
