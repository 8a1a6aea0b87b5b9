import { type Files, Project, tsconfig } from "../../test/harness/project.js";

/** A service with three methods. Each `revision` has another body, and the same declarations. */
export function service(index: number, { isAnnotated = true, revision = 0 } = {}): Files {
  const annotated = (text: string) => (isAnnotated ? text : "");
  return {
    [`src/service-${index}.ts`]: `${annotated('import { Deduplicated, type IdempotencyKey, Idempotent, JdbcTransaction } from "onceward";')}
import { Base, type Line, TTL, total } from "./shared.js";

export interface Command${index} { userId: string; id: string; lines: Line[]; note?: string }
export interface Receipt${index} { id: string; total: number; lines: Line[] }

export class Service${index} extends Base {
  ${annotated(`@Idempotent({ key: "#command.userId + ':' + #command.id", ttl: TTL, codec: "json" })`)}
  async settle(command: Command${index}): Promise<Receipt${index}> {
    const lines = command.lines.filter((line) => line.count > 0);
    await this.log("revision ${revision} settles " + command.id);
    return { id: command.id, total: total(lines), lines };
  }

  ${annotated('@JdbcTransaction({ policy: "db" }) @Idempotent({ key: "#event.id", completion: "join-transaction" })')}
  async onPlaced(event: Command${index}): Promise<void> {
    for (const line of event.lines) await this.log(line.sku);
  }

  ${annotated('@Deduplicated({ policy: "commands" })')}
  async cancel(id: ${isAnnotated ? "IdempotencyKey" : "string"}, command: Command${index}): Promise<string> {
    await this.log(id);
    return command.note ?? command.id;
  }
}
`,
  };
}

const SHARED = `export const TTL = "PT24H";
export interface Line { sku: string; count: number; price: number }
export function total(lines: Line[]) { return lines.reduce((sum, line) => sum + line.count * line.price, 0); }
export abstract class Base { protected async log(text: string) { console.log(text); } }
`;

/** An application of `size` services, whose tsconfig.json has the plugin or lacks it. */
export function generatedApp(size: number, { hasPlugin = true, isAnnotated = true } = {}): Project {
  const options = { experimentalDecorators: true, sourceMap: true, ...(hasPlugin ? {} : { plugins: [] }) };
  const project = new Project({ "tsconfig.json": tsconfig(options), "src/shared.ts": SHARED });
  for (let index = 0; index < size; index++) project.write(service(index, { isAnnotated }));
  return project;
}
