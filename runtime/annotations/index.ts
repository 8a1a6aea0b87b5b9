export type * from "./attributes.js";
export { Deduplicated, IdempotencyKey, Idempotent, JdbcTransaction, ResourceTransaction } from "./decorators.js";
export type {
  CodecName,
  DeduplicationPolicyName,
  Register,
  ResourcePolicyName,
  TransactionPolicyName,
} from "./register.js";
