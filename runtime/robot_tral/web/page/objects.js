// The task's objects: how well each is known, its examples, and the lesson file.

import { address, call, get } from "./api.js";
import { choices, REFUSALS } from "./choices.js";
import { button, byId, count, el, onSubmit } from "./dom.js";
import { attempt, closeSheet, openSheet, toast } from "./notices.js";
import { addPhotos } from "./photos.js";

const LEVELS = ["Not taught", "Needs more", "Known", "Sure"];
const UNTAUGHT = "Point at it under View, or add photos of it.";
const opened = new Set(); // The names whose rows are unfolded. The refusals' row has none.
const rows = new Map(); // By content, so that a row which has not changed keeps its pictures and focus.
let names = [];

const editTask = (edit) => attempt(() => call("PATCH", "task", edit));
onSubmit(byId("object-form"), async () => {
  if (await editTask({ add: [byId("object-name").value] })) byId("object-name").value = "";
});
onFiles("add-photos", "photo-files", (files) => addPhotos(files, names));
onFiles("merge", "lesson-file", ([file]) => attempt(() => merge(file)));
byId("download").href = address("lesson");

export function showObjects({ objects, refusals }) {
  names = objects.map(({ name }) => name);
  const entries = [...objects, ...(refusals ? [{ count: refusals }] : [])];
  const current = new Map(entries.map((entry) => [JSON.stringify(entry), entry]));
  for (const [key, row] of rows) {
    if (current.has(key)) continue;
    row.remove();
    rows.delete(key);
  }
  const list = byId("object-list");
  [...current].forEach(([key, entry], index) => {
    if (!rows.has(key)) rows.set(key, rowFor(entry));
    if (list.children[index] !== rows.get(key)) list.insertBefore(rows.get(key), list.children[index] ?? null);
  });
}

function rowFor(entry) {
  const { name, level, needs, latest = [] } = entry;
  const meter = name && el("span", { className: `meter level-${level}` }, LEVELS[level]);
  const advice = needs ?? (level === 0 ? UNTAUGHT : null);
  const summary = el(
    "summary",
    {},
    el("strong", {}, name ?? "Other things"),
    meter || el("span", { className: "muted" }, count(entry.count, "answer")),
    advice && el("span", { className: "muted line" }, advice),
    latest.length > 0 && el("span", { className: "strip line" }, ...latest.map(thumbnail)),
  );
  const examples = el("div", { className: "examples" });
  const row = el("details", { open: opened.has(name) }, summary, examples, name && settingsFor(entry));
  row.ontoggle = () => {
    if (!row.open) return opened.delete(name);
    opened.add(name);
    attempt(async () => examples.replaceChildren(...(await get("examples", name ? { name } : {})).reverse().map(tileFor)));
  };
  return row;
}

function settingsFor({ name, scope }) {
  const onchange = ({ target }) => editTask({ scopes: { [name]: target.checked ? "particular" : "kind" } });
  const particular = el("input", { type: "checkbox", checked: scope === "particular", onchange });
  return el(
    "div",
    { className: "settings" },
    el("label", {}, particular, "Only what looks like my examples counts"),
    button("Remove from the task", () => editTask({ drop: [name] }), { className: "quiet" }),
  );
}

function thumbnail({ id }) {
  return el("img", { loading: "lazy", src: address(`examples/${id}/picture`, { side: 160 }), alt: "" });
}

function tileFor(example) {
  return button(thumbnail(example), () => editExample(example), { ariaLabel: `Example: ${example.text}` });
}

function editExample({ id, name, text }) {
  const change = (method, body, said) =>
    attempt(async () => {
      const example = await call(method, `examples/${id}`, body);
      closeSheet();
      toast(`${said}: ${example.text}.`);
    });
  const send = (answer) => change("PATCH", { answer }, "Saved");
  const closeUp = el("img", { className: "close-up small", src: address(`examples/${id}/picture`, { side: 640 }), alt: text });
  const others = names.filter((other) => other !== name);
  const options = choices({ names: others, extras: REFUSALS, send, adds: true, placeholder: "A new object" });
  const danger = { className: "danger wide" };
  const confirmation = el("div", { hidden: true }, button("Delete for good", () => change("DELETE", undefined, "Deleted"), danger));
  options.append(button("Delete this example…", () => (confirmation.hidden = false), danger), confirmation);
  openSheet(`Saved as ${text}`, el("div", { className: "beside" }, closeUp, options));
}

async function merge(file) {
  toast("Merging the lesson…");
  const { added, updated, conflicts } = await call("POST", "lesson", file);
  const said = `Added ${count(added, "answer")} and updated ${updated}.`;
  if (conflicts.length === 0) return toast(said);
  openSheet("The lesson was merged", ...[said, ...conflicts].map((line) => el("p", {}, line)));
}

function onFiles(buttonId, inputId, take) {
  const input = byId(inputId);
  byId(buttonId).onclick = () => input.click();
  input.onchange = () => {
    const files = [...input.files];
    input.value = ""; // Or the same file could not be chosen again.
    if (files.length > 0) take(files);
  };
}
