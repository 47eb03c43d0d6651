// klaus-hook's plugin for OpenCode. `klaus-hook install --host opencode` writes this file, and writes
// it again on an upgrade. It only carries events to the binary, which decides what is remembered and
// what the model is told.
import { spawnSync } from "node:child_process";
import type { Hooks, Plugin } from "@opencode-ai/plugin";

const PROGRAM: string = "klaus-hook";

/** A hook gives up by itself after 2 s. This is for one that cannot. */
const TIMEOUT_MS = 5_000;

/** The two ends of a command's output are enough to find its error line, or its commit. */
const OUTPUT_CHARS = 4_000;

/** These requests get the session's system hook too, and need no memory. */
const SIDE_REQUEST = /^You are (a title generator|a context summarization|an anchored context summar)/;

type Hook = "session-start" | "user-prompt-submit" | "stop" | "pre-compact" | "session-end" | "subagent-start";
type Transform = NonNullable<Hooks["experimental.chat.messages.transform"]>;
type Message = Parameters<Transform>[1]["messages"][number];
type Part = Message["parts"][number];

interface Output {
  hookSpecificOutput?: { additionalContext?: string };
  systemMessage?: string;
  besidePrompt?: string;
  /** What `pre-compact` prints, which is not JSON. */
  plain?: string;
}

interface Session {
  folder: string;
  memory: string;
  /** Messages created before this have been handed over, or are from before our first prompt. */
  since: number;
  /** The last call that hands messages over. Each waits for the one before. */
  handing: Promise<void>;
}

function bothEnds(output: string): string {
  if (output.length <= 2 * OUTPUT_CHARS) return output;
  // Only whole lines are kept, since half a secret would pass the filter.
  const [start, end] = [output.slice(0, OUTPUT_CHARS), output.slice(-OUTPUT_CHARS)];
  return start.replace(/.*$/, "") + end.replace(/^.*/, "");
}

function slimFile({ filePath, type, diff, patch }: Record<string, unknown>): object {
  return { filePath, type, diff, patch };
}

/** What the binary reads of a part: no thinking, nothing that was only read, and no output but a command's. */
function slim(part: Part): object[] {
  if (part.type === "text") return part.synthetic ? [{ metadata: part.metadata }] : [part];
  if (part.type !== "tool") return [];
  const { state } = part;
  const { command, filePath, oldString, newString, content, edits, todos, questions } = state.input;
  const { exit, files, answers } = ("metadata" in state && state.metadata) || {};
  const output = command && state.status === "completed" ? bothEnds(state.output) : undefined;
  const error = state.status === "error" ? state.error : undefined;
  const metadata = { exit, answers, files: Array.isArray(files) ? files.map(slimFile) : [] };
  const input = { command, filePath, oldString, newString, content, edits, todos, questions };
  return [{ ...part, state: { status: state.status, input, metadata, output, error } }];
}

/** A summary that failed has dropped nothing. */
function isSummary({ info }: Message): boolean {
  return info.role === "assistant" && info.summary === true && !info.error;
}

/** `opencode run` puts quotes around each argument that has a space. */
function asTypedToRun(stored: string): string {
  const argument = process.argv.find((word) => stored === `"${word.replaceAll('"', '\\"')}"`);
  return process.argv.includes("run") && argument !== undefined ? argument : stored;
}

export const Klaus: Plugin = async ({ client, directory }) => {
  const sessions = new Map<string, Session>();
  /** What each subagent is given. Nothing of theirs is logged. */
  const subagents = new Map<string, string>();
  const commands = new Map<string, string>();
  let instructions: string[] = [];
  let toldOfFailure = false;

  function tell(message: string, variant: "info" | "warning"): void {
    if (process.argv.includes("run")) console.error(message);
    else client.tui.showToast({ body: { message, variant } }).catch(() => {});
  }

  /** A throw would cost the person their prompt, so a failure is told once and then passed over. */
  async function guarded(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const fix = "Run: klaus-hook install --host opencode";
      if (!toldOfFailure) tell(`klaus-hook failed, so memory is off (${error}). ${fix}`, "warning");
      toldOfFailure = true;
    }
  }

  function call(hook: Hook, id: string, session: Pick<Session, "folder">, fields: object): Output {
    const input = JSON.stringify({ session_id: id, cwd: session.folder, loaded_files: instructions, ...fields });
    const options = { input, encoding: "utf8", timeout: TIMEOUT_MS, killSignal: "SIGKILL" } as const;
    const { error, status, stdout, stderr } = spawnSync(PROGRAM, [hook, "--host", "opencode"], options);
    if (status !== 0) throw error ?? new Error(stderr.trim());
    const output: Output = stdout.startsWith("{") ? JSON.parse(stdout) : { plain: stdout };
    if (output.systemMessage) tell(output.systemMessage, "info");
    return output;
  }

  /** The latest messages, oldest first, and at least as far back as one that `isFarEnough`. */
  async function latest(id: string, isFarEnough: (message: Message) => boolean): Promise<Message[]> {
    for (let limit = 50; ; limit *= 8) {
      const { data } = await client.session.messages({ path: { id }, query: { limit }, throwOnError: true });
      if (data.length < limit || data.some(isFarEnough)) return data;
    }
  }

  /** Hands over what was said since the last time. The binary knows a message that comes twice. */
  function handOver(id: string, session: Session): Promise<void> {
    const work = async () => {
      const isOld = ({ info }: Message) => info.time.created < session.since;
      const fresh = (await latest(id, isOld)).filter((message) => !isOld(message));
      if (fresh.length === 0) return;
      const messages = fresh.map(({ info, parts }) => ({
        info: info.role === "user" ? { role: info.role, time: info.time } : info,
        parts: parts.flatMap(slim),
      }));
      call("stop", id, session, { messages });
      const unfinished = fresh.find(({ info }) => info.role === "assistant" && !info.time.completed);
      session.since = unfinished?.info.time.created ?? fresh.at(-1)!.info.time.created + 1;
    };
    session.handing = session.handing.then(() => guarded(work));
    return session.handing;
  }

  /** What the model still has: when it was last compacted, and the recall parts since. */
  async function held(id: string): Promise<object> {
    const messages = await latest(id, isSummary);
    const at = messages.findLastIndex(isSummary);
    const parts = messages.slice(at + 1).flatMap((message) => message.parts);
    const recalls = parts.flatMap((part) => (part.type === "text" && part.metadata?.klausRecall ? [part.text] : []));
    return {
      compacted_at: messages[at]?.info.time.created,
      earlier_injections: recalls.flatMap((text) => text.split("\n", 1)),
    };
  }

  /** `undefined` for a subagent's session. */
  async function sessionOf(id: string, since: number): Promise<Session | undefined> {
    if (!sessions.has(id)) {
      const { data } = await client.session.get({ path: { id }, throwOnError: true });
      if (data.parentID) {
        const output = call("subagent-start", id, { folder: data.directory || directory }, {});
        subagents.set(id, output.hookSpecificOutput?.additionalContext ?? "");
        return undefined;
      }
      sessions.set(id, { folder: data.directory || directory, memory: "", since, handing: Promise.resolve() });
    }
    return sessions.get(id);
  }

  return {
    config: async (config) => {
      instructions = config.instructions ?? [];
    },

    "command.execute.before": async (input) => {
      commands.set(input.sessionID, `/${input.command} ${input.arguments}`.trim());
    },

    "chat.message": ({ sessionID: id }, { message, parts }) =>
      guarded(async () => {
        const command = commands.get(id);
        commands.delete(id);
        const own = parts.flatMap((part) => (part.type === "text" && !part.synthetic && !part.ignored ? [part] : []));
        const stored = own.map((part) => part.text).join("\n");
        const prompt = command ?? asTypedToRun(stored);
        // OpenCode stores a command as its expansion, and a later import must not take that for typed.
        if (own[0] && (prompt !== stored || stored.startsWith('"'))) {
          own[0].metadata = { ...own[0].metadata, klausTyped: prompt };
        }
        const session = await sessionOf(id, message.time.created);
        if (!session) return;
        await session.handing;
        const output = call("user-prompt-submit", id, session, { prompt, ...(await held(id)) });
        session.memory = output.hookSpecificOutput?.additionalContext ?? "";
        // Recall changes with each prompt, so it stays out of the system prompt, which the provider caches.
        const last = parts.at(-1);
        if (!output.besidePrompt || !last) return;
        const place = { id: `${last.id}k`, sessionID: id, messageID: message.id };
        parts.push({ ...place, type: "text", text: output.besidePrompt, synthetic: true, metadata: { klausRecall: true } });
      }),

    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const memory = sessions.get(sessionID ?? "")?.memory ?? subagents.get(sessionID ?? "");
      if (!memory || SIDE_REQUEST.test(system[0] ?? "")) return;
      // Each item becomes a system message of its own, and strict servers take only one.
      system.push([...system.splice(-1), memory].join("\n\n"));
    },

    "experimental.session.compacting": ({ sessionID: id }, { context }) =>
      guarded(async () => {
        const session = await sessionOf(id, Date.now());
        if (!session) return;
        await handOver(id, session);
        const { plain } = call("pre-compact", id, session, {});
        if (plain) context.push(plain);
      }),

    event: ({ event }) =>
      guarded(async () => {
        if (event.type !== "session.idle" && event.type !== "session.compacted") return;
        const id = event.properties.sessionID;
        const session = sessions.get(id);
        if (!session) return;
        if (event.type === "session.idle") return handOver(id, session);
        // The turn goes on at once, and needs the checkpoint.
        const output = call("session-start", id, session, { compacted_at: Date.now() });
        session.memory = output.hookSpecificOutput?.additionalContext ?? "";
      }),

    // `opencode run` exits without waiting for an event's handler, but waits for this.
    dispose: async () => {
      for (const [id, session] of sessions) {
        await session.handing;
        await guarded(async () => void call("session-end", id, session, {}));
      }
    },
  };
};
