// Follow the robot's state, and show the screen that fits it.

import { call, get } from "./api.js";
import { byId, pause } from "./dom.js";
import { announce, attempt, isSheetOpen } from "./notices.js";
import { showObjects } from "./objects.js";
import { showQuestion } from "./question.js";
import { beginSetup } from "./setup.js";
import { tellView } from "./view.js";
import "./where.js";

const RETRY_MS = 1000;
const SETTLE_MS = 500; // A double tap undoes once.
let state;
let isChoosing = false;

function render(next = state) {
  state = next;
  const { task } = state;
  if (!task && !isChoosing) return chooseTask();
  byId("setup").hidden = !isChoosing;
  byId("teaching").hidden = isChoosing;
  byId("title").textContent = task && !isChoosing ? task.text : "robot-tral";
  byId("change-task").hidden = isChoosing || state.has_console;
  byId("undo").hidden = isChoosing;
  byId("undo").disabled = !state.step;
  if (!task) return;
  showQuestion(state);
  showObjects(task);
  tellView(state);
}

function chooseTask() {
  isChoosing = true;
  beginSetup(state, (next) => {
    isChoosing = false;
    showTab("question");
    render(next);
  });
  render();
}

function showTab(name) {
  byId("teaching").dataset.tab = name;
  for (const tab of document.querySelectorAll("nav button")) tab.ariaCurrent = tab.dataset.tab === name ? "page" : null;
}

let isUndoing = false;
async function undo() {
  if (isUndoing || !state.step) return;
  isUndoing = true;
  await attempt(async () => announce(await call("POST", "undo", { step: state.step })));
  await pause(SETTLE_MS);
  isUndoing = false;
}

/** A key that is pressed outside any field begins a line, as it would at the console. */
function onKey(event) {
  const isPlain = event.key.trim().length === 1 && !(event.ctrlKey || event.metaKey || event.altKey);
  if (!isPlain || event.repeat || event.target.matches("input:not([type=range], [type=checkbox])")) return;
  const options = (isSheetOpen() ? byId("sheet") : byId("question-choices")).querySelector(".choices");
  if (options?.offsetParent) options.beginLine(event.key);
  else if (event.key === "u" && !isSheetOpen() && !isChoosing) undo();
  event.preventDefault();
}

async function follow() {
  let revision = "";
  for (;;) {
    try {
      const hadTask = Boolean(state?.task);
      const next = await get("state", { after: revision });
      if (next.task && !hadTask) isChoosing = false; // Somebody else has chosen one.
      revision = next.revision;
      setOnline(true);
      render(next);
    } catch (error) {
      if (error.status === 401) return lock();
      revision = "";
      setOnline(false, error);
      await pause(RETRY_MS);
    }
    // A browser has only six connections for all of its tabs.
    while (document.hidden) await pause(RETRY_MS / 5);
  }
}

function setOnline(isOnline, error) {
  byId("offline").hidden = isOnline;
  byId("offline").textContent = error?.status ? error.message : "The robot does not answer. Trying again… If it was restarted, open its new link.";
  byId("teaching").inert = !isOnline;
}

function lock() {
  for (const id of ["setup", "teaching", "offline", "undo", "change-task"]) byId(id).hidden = true;
  byId("locked").hidden = false;
}

for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => showTab(tab.dataset.tab);
byId("change-task").onclick = chooseTask;
byId("undo").onclick = undo;
document.addEventListener("keydown", onKey);
showTab("question");
follow();
