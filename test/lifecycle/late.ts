import { Idempotent } from "onceward";

export class Late {
  @Idempotent({ key: "#key", codec: "late" })
  async run(key: string): Promise<string> {
    return key;
  }
}
