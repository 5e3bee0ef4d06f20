import { countingRows, withUsageRoute } from "../workers/usage.ts";
import worker, * as objects from "./agent.ts";

export const Chat = countingRows("chat", objects.Chat);

export default withUsageRoute(worker);
