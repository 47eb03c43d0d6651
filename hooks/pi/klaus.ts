// klaus-hook's extension for pi. `klaus-hook install --host pi` writes this file, and writes it again on an upgrade.
// It only carries events to the binary, which decides what is remembered and what the model is told.
import { spawnSync } from "node:child_process";
import type { AgentEndEvent, ExtensionAPI, ExtensionContext, InputEvent } from "@earendil-works/pi-coding-agent";

const PROGRAM: string = "klaus-hook";

/** A hook gives up by itself after 2 s. This is for one that cannot. */
const TIMEOUT_MS = 5_000;

/** The two ends of a command's output are enough to find its error line, or its commit. */
const OUTPUT_CHARS = 4_000;

const RECALL = "klaus-hook-recall";
const TYPED = "klaus-hook-typed";

type Hook = "user-prompt-submit" | "stop" | "pre-compact" | "session-end" | "subagent-start";
type Message = AgentEndEvent["messages"][number];
type Prompt = Extract<Message, { role: "user" }>;
type Result = Extract<Message, { role: "toolResult" }>;

interface Output {
  hookSpecificOutput?: { additionalContext?: string };
  systemMessage?: string;
  besidePrompt?: string;
}

/** The first pi to load this names itself here, so that the processes it starts know that they are its helpers. */
process.env.KLAUS_PI_PROCESS ??= String(process.pid);

/** Takes the input that pi turned into this prompt, and returns the person's own words. A template's are its command. */
function takeTyped(inputs: InputEvent[], prompt: string): string {
  const same = inputs.findIndex((input) => input.text === prompt);
  const at = same >= 0 ? same : inputs.findIndex((input) => input.text.startsWith("/"));
  const [input] = at >= 0 ? inputs.splice(at, 1) : [];
  return input?.source === "extension" ? "" : (input?.text ?? prompt);
}

function textOf({ content }: Prompt | Result): string {
  if (typeof content === "string") return content;
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

function isSubagent(context: ExtensionContext): boolean {
  return process.env.KLAUS_PI_PROCESS !== String(process.pid) && !context.hasUI;
}

function bothEnds(output: string): string {
  if (output.length <= 2 * OUTPUT_CHARS) return output;
  // Only whole lines are kept, since half a secret would pass the filter.
  const [start, end] = [output.slice(0, OUTPUT_CHARS), output.slice(-OUTPUT_CHARS)];
  return start.replace(/.*$/, "") + end.replace(/^.*/, "");
}

/** What the binary reads of a message: no thinking, no images, nothing that was only read, and no output but a command's. */
function slim(message: Message, typed: string[]): object {
  const { role, timestamp } = message;
  switch (message.role) {
    case "toolResult": {
      const content = ["bash", "powershell"].includes(message.toolName) ? bothEnds(textOf(message)) : undefined;
      return { role, timestamp, toolCallId: message.toolCallId, isError: message.isError, content };
    }
    case "user":
      return { role, timestamp, content: typed.shift() ?? textOf(message) };
    case "assistant": {
      const content = message.content.flatMap((block): object[] => {
        if (block.type === "text") return [{ text: block.text }];
        if (block.type !== "toolCall") return [];
        const { path, command, content, oldText, newText, edits } = block.arguments ?? {};
        return [{ id: block.id, name: block.name, arguments: { path, command, content, oldText, newText, edits } }];
      });
      return { role, timestamp, content };
    }
    default:
      return { role, timestamp };
  }
}

/** The first lines of the recall messages since the last compaction, which name what the model has been told. */
function earlierInjections(context: ExtensionContext): string[] {
  const branch = context.sessionManager.getBranch();
  return branch
    .slice(branch.findLastIndex((entry) => entry.type === "compaction") + 1)
    .flatMap((entry) => (entry.type === "custom_message" && entry.customType === RECALL ? [entry.content] : []))
    .flatMap((content) => (typeof content === "string" ? content.split("\n", 1) : []));
}

export default function klaus(pi: ExtensionAPI): void {
  let toldOfFailure = false;
  const inputs: InputEvent[] = [];
  /** The person's own words for each prompt of this run. */
  const typed: string[] = [];

  function tell(context: ExtensionContext, message: string, level: "info" | "warning"): void {
    if (context.hasUI) context.ui.notify(message, level);
    else console.error(message);
  }

  /** Synchronous, because `pi -p` exits without waiting for its last event's handlers. Never throws. */
  function call(hook: Hook, context: ExtensionContext, fields: object): Output {
    if (isSubagent(context)) {
      if (hook !== "user-prompt-submit") return {};
      hook = "subagent-start";
    }
    try {
      const input = JSON.stringify({ session_id: context.sessionManager.getSessionId(), cwd: context.cwd, ...fields });
      const options = { input, encoding: "utf8", timeout: TIMEOUT_MS, killSignal: "SIGKILL" } as const;
      const { error, status, stdout, stderr } = spawnSync(PROGRAM, [hook, "--host", "pi"], options);
      if (status !== 0) throw error ?? new Error(stderr.trim());
      const output: Output = stdout.startsWith("{") ? JSON.parse(stdout) : {};
      if (output.systemMessage) tell(context, output.systemMessage, "info");
      return output;
    } catch (error) {
      const message = `klaus-hook failed, so memory is off (${error}). Run: klaus-hook install --host pi`;
      if (!toldOfFailure) tell(context, message, "warning");
      toldOfFailure = true;
      return {};
    }
  }

  pi.on("input", (event) => {
    inputs.push(event);
  });

  pi.on("before_agent_start", (event, context) => {
    const output = call("user-prompt-submit", context, {
      prompt: "prompt" in event ? takeTyped(inputs.slice(-1), event.prompt) : "",
      loads_no_files: process.argv.includes("--no-context-files") || process.argv.includes("-nc"),
      loaded_files: event.systemPromptOptions?.contextFiles?.map((file) => file.path),
      compacted_at: context.sessionManager.getBranch().findLast((entry) => entry.type === "compaction")?.timestamp,
      earlier_injections: earlierInjections(context),
    });
    const memory = output.hookSpecificOutput?.additionalContext;
    if (!memory) return undefined;
    // Recall changes with each prompt, so it stays out of the system prompt, which the provider caches.
    const message = output.besidePrompt ? { customType: RECALL, content: output.besidePrompt, display: false } : undefined;
    // A whole prompt would drop what later extensions add. Old versions of pi take nothing else.
    const options = event.systemPromptOptions;
    if (!options?.sections || options.forceSystemPrompt !== undefined) {
      return { systemPrompt: `${event.systemPrompt}\n\n${memory}`, message };
    }
    options.sections.memory = memory;
    return { message };
  });

  // pi stores a prompt as expanded, and a later import must not take that for typed.
  pi.on("message_end", ({ message }, context) => {
    if (message.role !== "user") return;
    const text = takeTyped(inputs, textOf(message));
    typed.push(text);
    if (text !== textOf(message) || isSubagent(context)) pi.appendEntry(TYPED, { text, isSubagent: isSubagent(context) });
  });

  pi.on("agent_end", (event, context) => {
    call("stop", context, { messages: event.messages.map((message) => slim(message, typed)) });
    inputs.length = typed.length = 0;
  });

  pi.on("session_before_compact", (_event, context) => {
    call("pre-compact", context, {});
  });

  pi.on("session_shutdown", (_event, context) => {
    call("session-end", context, {});
  });
}
