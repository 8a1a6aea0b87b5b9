/** What depends most on the server, and is quick enough to run again in each variant. */
export const BEHAVIOUR_SUITES = [
  "test/operations/",
  "test/records/crashes",
  "test/postgres/",
  "test/transactions/transaction.",
  "test/transactions/nesting-model",
  "test/transactions/managed-connection",
  "test/two-phase/context",
  "test/two-phase/records",
  "test/two-phase/recovery",
  "test/http/express",
  "test/production/roles",
];

/** Those, and what depends most on Node or on a peer. Each peer is exercised by some of these. */
export const VERSION_SUITES = [
  ...BEHAVIOUR_SUITES,
  "test/http/",
  "test/lifecycle/endless-work",
  "test/lifecycle/runtime",
  "test/otel/",
  "test/codecs/",
  "test/stores/contract.",
  "test/stores/embedded",
  "test/transactions/embedded-transactions",
  "test/transactions/nesting.",
  "test/transactions/other-driver",
  "test/transactions/sql-guard",
  "test/two-phase/embedded",
];
