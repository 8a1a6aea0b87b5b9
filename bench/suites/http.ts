import { Arena, type Entry } from "../harness/arena.js";
import type { Samples } from "../harness/samples.js";
import { KIND_LABELS, KINDS, type Suite } from "../harness/suite.js";

export const FRAMEWORKS = {
  Express: "express#start",
  Fastify: "fastify#start",
  Hono: "hono#start",
  "NestJS on Express": "nest#onExpress",
  "NestJS on Fastify": "nest#onFastify",
};

export const BODY_SIZES = { "200 B": 200, "200 KB": 200_000 };

const entry = (protection: string): Entry => ({ contender: "http/client#client", setup: { protection } });

/** The time that a protection adds is the difference in time per request, at full load on 64 connections. */
export const http: Suite = async (bench) => {
  const table: unknown[][] = [["", "Bare, per second", "Onceward adds", "Hand-written adds", "Share"]];
  for (const [size, bytes] of Object.entries(BODY_SIZES)) {
    for (const [name, framework] of Object.entries(FRAMEWORKS)) {
      const entries = {
        bare: { ...entry("bare"), isUnprotected: true },
        ours: entry("onceward"),
        theirs: entry("hand-written"),
      };
      await using arena = await Arena.open(bench, entries, { framework, bytes });
      for (const kind of KINDS) {
        const { bare, ours, theirs } = await arena.race({ kind, callers: 64 });
        const added = (rates: Samples): Samples => rates.with(bare, (rate, bareRate) => 1e6 / rate - 1e6 / bareRate);
        const share = added(ours).over(added(theirs)).median.toFixed(2);
        table.push([
          `${name}, ${size}, ${KIND_LABELS[kind].toLowerCase()}`,
          bare,
          `${added(ours)} µs`,
          `${added(theirs)} µs`,
          share,
        ]);
      }
    }
  }
  return { table };
};
