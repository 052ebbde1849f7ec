// The answers that can be given about one object: each is one tap, or a line as at the console.

import { button, el, onSubmit } from "./dom.js";

const MOST_CHIPS = 12; // A longer list of objects is completed while typing.
const LONE_KEY_MS = 900; // A key with none after it for this long is not the start of a new name.
const SETTLE_MS = 400; // The second half of a double tap must not answer the next question.
export const KEYS = /^[ynxbsuq]$/i;

/**
 * `send` takes a line, and resolves to whether it was accepted. `yes` is a label and its line.
 * `extras` are labels with their keys, which are also their lines. With `adds`, a typed name joins the task.
 */
export function choices({ names, yes, extras, send, adds = false, placeholder = "Something else" }) {
  const root = el("fieldset", { className: "choices", disabled: true });
  const list = el("datalist", { id: `names-${Math.random()}` }, ...names.map((value) => el("option", { value })));
  const field = el("input", { placeholder, ariaLabel: placeholder, autocomplete: "off", autocapitalize: "none", maxLength: 200 });
  field.setAttribute("list", list.id);
  let loneKey;

  async function give(line) {
    clearTimeout(loneKey);
    if (root.disabled) return;
    root.disabled = true;
    if (await send(line)) field.value = "";
    setTimeout(() => (root.disabled = false), SETTLE_MS);
  }

  function giveTyped() {
    const line = field.value.trim();
    if (yes && line.toLowerCase() === "y") give(yes.line);
    else if (line) give(adds && !KEYS.test(line) && !/^(\+|x )/i.test(line) ? `+${line}` : line);
  }

  const form = el("form", { className: "row" }, field, list, el("button", {}, adds ? "Add" : "Send"));
  onSubmit(form, giveTyped);
  const others = names.filter((name) => name !== yes?.name).slice(0, MOST_CHIPS);
  root.append(
    yes ? button(`Yes, ${yes.name}`, () => give(yes.line), { className: "primary wide", key: "y" }) : "",
    el("div", { className: "row even" }, ...extras.map(([label, key]) => button(label, () => give(key), { key }))),
    el("div", { className: "chips" }, ...others.map((name) => button(name, () => give(name)))),
    form,
  );
  setTimeout(() => (root.disabled = false), SETTLE_MS);

  /** Takes a key that was pressed outside any field, as the start of a line. */
  root.beginLine = (key) => {
    if (root.disabled) return;
    field.value = key;
    field.focus();
    const mayBeName = names.some((name) => name.toLowerCase().startsWith(key.toLowerCase()));
    if (KEYS.test(key) && !mayBeName) loneKey = setTimeout(() => root.isConnected && field.value === key && giveTyped(), LONE_KEY_MS);
  };
  return root;
}

export const REFUSALS = [
  ["Not needed", "x"],
  ["Bad box", "b"],
];
