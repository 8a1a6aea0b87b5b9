import type { SetName, Versions } from "./sets.js";

/**
 * What the tests use that loads a peer, or must match its version. Left out of a set, it would come from the checkout,
 * and load the checkout's peer. Each is pinned at the newest release in its range.
 */
const NEWEST: Versions = {
  "@fastify/compress": "*",
  "@fastify/cors": "*",
  "@fastify/formbody": "*",
  "@fastify/multipart": "*",
  "@hono/node-server": "*",
  "@nestjs/platform-express": "*",
  "@nestjs/platform-fastify": "*",
  "@opentelemetry/context-async-hooks": "*",
  "@opentelemetry/sdk-metrics": "*",
  "@opentelemetry/sdk-trace": "*",
  "drizzle-orm": "*",
  "reflect-metadata": "*",
};

const OLDEST: Versions = {
  "@fastify/compress": "8.0",
  "@fastify/cors": "10.0",
  "@fastify/formbody": "8.0",
  "@fastify/multipart": "9.0",
  // Earlier releases of 1 stall or drop a connection whose body was left unread, as it is after a refusal.
  "@hono/node-server": "1",
  "@nestjs/platform-express": "10.0.0",
  "@nestjs/platform-fastify": "10.0.0",
  "@opentelemetry/context-async-hooks": "2",
  "@opentelemetry/sdk-metrics": "2",
  "@opentelemetry/sdk-trace": "2",
  "drizzle-orm": "0.45",
  "fastify-4-compress": "npm:@fastify/compress@7.0.3",
  "fastify-4-cors": "npm:@fastify/cors@9.0.1",
  "fastify-4-multipart": "npm:@fastify/multipart@8.3.1",
  "reflect-metadata": "0.1",
};

export const COMPANIONS: Record<SetName, Versions> = { oldest: OLDEST, newest: NEWEST };
