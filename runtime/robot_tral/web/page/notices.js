// The sheet that asks for one decision, and the toast that says what came of it.

import { call } from "./api.js";
import { button, byId, el } from "./dom.js";

const TOAST_MS = 4000;
const sheet = byId("sheet");
let toastTimer;

byId("sheet-close").onclick = () => sheet.close();
sheet.onpointerdown = (event) => {
  const { left, right, top } = sheet.getBoundingClientRect();
  const isOutside = event.clientX < left || event.clientX > right || event.clientY < top;
  if (event.target !== sheet || !isOutside) return;
  sheet.close();
  // The press also counts for the picture behind the sheet, so that a drag can correct an outline.
  const stage = document.elementFromPoint(event.clientX, event.clientY)?.closest(".stage");
  stage?.dispatchEvent(new CustomEvent("press", { detail: event }));
};

export const isSheetOpen = () => sheet.open;
export const clearToast = () => byId("toast").replaceChildren();
export const closeSheet = () => sheet.close();

/** Resolves when the sheet has closed. */
export function openSheet(title, ...body) {
  byId("sheet-title").textContent = title;
  byId("sheet-body").replaceChildren(...body.filter(Boolean));
  byId("sheet-fault").textContent = "";
  sheet.showModal();
  byId("sheet-title").focus(); // A focused field would bring up a phone's keyboard.
  return new Promise((resolve) => sheet.addEventListener("close", resolve, { once: true }));
}

export function toast(text, { isFault = false, actions = [] } = {}) {
  clearTimeout(toastTimer);
  const stays = isFault || actions.length > 0;
  const dismiss = stays && button("✕", clearToast, { className: "quiet", ariaLabel: "Dismiss" });
  byId("toast").replaceChildren(el("div", { className: isFault ? "fault" : "" }, el("span", {}, text), ...actions, dismiss));
  toastTimer = setTimeout(clearToast, stays ? 4 * TOAST_MS : TOAST_MS);
}

/** Runs `action`, and shows why if it fails. Resolves to whether it worked. */
export async function attempt(action) {
  try {
    await action();
    return true;
  } catch (error) {
    if (sheet.open) byId("sheet-fault").textContent = error.message;
    else toast(error.message, { isFault: true });
    return false;
  }
}

/** Says what was saved, and offers its follow-ups, which the person may ignore. */
export function announce({ example, undone, step, follow_ups: followUps }) {
  if (!example) return undone ? toast("Undone.") : undefined;
  const amend = (answer) => attempt(async () => announce(await call("POST", "amend", { step, answer })));
  const followUp = followUps.find((each) => each.amend);
  const said = `${undone ? "Undone" : "Saved"}: ${example.text}.`;
  if (!followUp) return toast(said);
  toast(`${said} ${followUp.text}`, { actions: [button("Yes", () => amend(followUp.amend))] });
}
