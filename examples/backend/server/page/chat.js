// @ts-check
// Shows the server's snapshots and the agent's events. All text goes in as text, never as markup.

/**
 * @typedef {{code: string | null, text: string, edited_arguments: string | null}} Result
 * @typedef {{id: string, question: string, arguments: string, problem?: string, unmentioned: {name: string, value: string}[]}} Card
 * @typedef {{type: "queued" | "waiting" | "answered"} | {type: "done", result: Result}} CallStatus
 * @typedef {{type: "call", call_id: string, tool: string, arguments: string, status: CallStatus}} Call
 * @typedef {{type: "user", text: string} | {type: "assistant", text: string} | Call} Entry
 * @typedef {keyof typeof STATUS_WORDS} Status
 * @typedef {{type: "snapshot", transcript: Entry[], waiting: Card[], status: Status}} Snapshot
 * @typedef {Snapshot
 *   | {type: "request"}
 *   | {type: "text", text: string}
 *   | {type: "call_start", call_id: string, tool: string, arguments: string}
 *   | {type: "call_end", call_id: string, result: Result}} Update
 */

const STATUS_WORDS = {
  working: "Working…",
  ready: "",
  failed: "Something went wrong.",
  full: "This chat is full. Start a new one.",
  stopped: "The assistant stopped before it had finished.",
};

/** @type {(selector: string, parent?: ParentNode) => HTMLInputElement} */
const find = (selector, parent = document) => /** @type {HTMLInputElement} */ (parent.querySelector(selector));

/** @type {(tag: string, className: string, ...children: (string | Node)[]) => HTMLElement} */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// A link's fragment is not sent to any server, so the token stays out of logs.
const headers = { authorization: `Bearer ${location.hash.slice(1)}`, "content-type": "application/json" };
addEventListener("hashchange", () => location.reload());

/** Sends a command, and says whether it was taken. @param {string} body */
async function send(body) {
  const response = await fetch("commands", { method: "POST", headers, body }).catch(() => null);
  find("#problem").textContent = response ? await response.text() : "The server did not answer.";
  return response?.ok ?? false;
}

/** @type {Map<string, HTMLElement>} */
const callsById = new Map();
/** @type {Map<string, HTMLElement>} */
const cardsById = new Map();

/** @param {{call_id: string, tool: string, arguments: string}} call @param {string} state */
function addCall(call, state) {
  const summary = element("summary", "", `${call.tool}: `, element("span", "state", state));
  const line = element("details", "call", summary, element("pre", "", call.arguments));
  callsById.set(call.call_id, line);
  find("#log").append(line);
}

/** @param {string} callId @param {Result} result */
function endCall(callId, result) {
  const line = callsById.get(callId);
  if (!line) return;
  find(".state", line).textContent = (result.code ?? "done") + (result.edited_arguments ? ", edited" : "");
  line.append(element("pre", "", result.text));
}

/** @param {Card} card */
function makeCard(card) {
  const template = /** @type {HTMLTemplateElement} */ (document.querySelector("#card"));
  const box = find(".card", document.importNode(template.content, true));
  const editor = find("textarea", box);
  find("legend", box).textContent = card.question;
  find("ul", box).append(...card.unmentioned.map(({ name, value }) => element("li", "", `${name}: ${value}`)));
  editor.value = card.arguments;
  const original = editor.value;
  editor.oninput = () => {
    find(".approve", box).textContent = editor.value === original ? "Approve" : "Approve as edited";
  };

  /** @param {MouseEvent} click @param {string} decision As JSON. */
  async function answer(click, decision) {
    // By a double click's second half, another card may have moved under the pointer.
    if (click.detail > 1) return;
    box.disabled = true;
    await send(`{"answer": {"id": ${JSON.stringify(card.id)}, "decision": ${decision}}}`);
    box.disabled = false;
  }
  find(".decline", box).onclick = (click) => answer(click, '"decline"');
  find(".approve", box).onclick = (click) => {
    if (editor.value === original) return answer(click, '"approve"');
    try {
      JSON.parse(editor.value);
    } catch {
      find("#problem").textContent = "The arguments are not valid JSON.";
      return;
    }
    // The edit goes as it was typed, since JavaScript would round a large number.
    return answer(click, `{"approve_with": ${editor.value}}`);
  };
  return box;
}

/** @param {Snapshot} snapshot */
function showSnapshot({ transcript, waiting, status }) {
  find("#log").replaceChildren();
  callsById.clear();
  for (const entry of transcript) {
    if (entry.type === "call") {
      addCall(entry, entry.status.type);
      if (entry.status.type === "done") endCall(entry.call_id, entry.status.result);
    } else {
      find("#log").append(element("p", entry.type, entry.text));
    }
  }
  const boxes = waiting.map((card) => {
    // A card that still waits, or that comes back with a problem, keeps what was typed in it.
    const box = cardsById.get(card.id) ?? makeCard(card);
    cardsById.set(card.id, box);
    find(".problem", box).textContent = card.problem ?? "";
    return box;
  });
  find("#cards").replaceChildren(...boxes);

  find("#status").textContent = STATUS_WORDS[status];
  find("#retry").hidden = status !== "failed";
  find("#send").disabled = status === "working";
}

/** @param {Update} update */
function show(update) {
  const log = find("#log");
  if (update.type === "snapshot") showSnapshot(update);
  // A request is made again if the provider refused it, perhaps after some text.
  if (update.type === "request") log.querySelector(".draft")?.remove();
  if (update.type === "call_start") addCall(update, "running");
  if (update.type === "call_end") endCall(update.call_id, update.result);
  if (update.type === "text") {
    if (!log.lastElementChild?.matches(".draft")) log.append(element("p", "assistant draft"));
    log.lastElementChild?.append(update.text);
  }
  find("main").scrollTop = find("main").scrollHeight;
}

/** Reads server-sent events until they end. `EventSource` would do it, but cannot send the token. */
async function listen() {
  const response = await fetch("events", { headers });
  if (!response.ok || !response.body) {
    find("#problem").textContent = await response.text();
    return;
  }
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("data:")) show(JSON.parse(line.slice("data:".length)));
    }
  }
}

find("#retry").onclick = () => send('"retry"');
find("#clear").onclick = () => confirm("Delete this chat?") && send('"clear"');
find("#composer").onsubmit = async (submit) => {
  submit.preventDefault();
  const text = find("#message").value;
  find("#message").value = "";
  if (!(await send(JSON.stringify({ say: { text } })))) find("#message").value ||= text;
};

for (;;) {
  await listen().catch(console.warn);
  find("#status").textContent = "Reconnecting…";
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
