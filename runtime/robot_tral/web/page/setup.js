// Choose a task, and agree on its objects.

import { call, get } from "./api.js";
import { button, byId, onSubmit } from "./dom.js";
import { attempt, clearToast } from "./notices.js";

let plan;
let onDone;

onSubmit(byId("task-form"), () => propose(byId("task-text").value));
onSubmit(byId("plan-form"), addTyped);
byId("task-text").oninput = () => (byId("plan").hidden = true);
byId("keep-task").onclick = () => onDone();
byId("start").onclick = async () => {
  addTyped();
  clearToast();
  byId("start").disabled = true;
  await attempt(async () => onDone(await call("PUT", "task", { task: plan.task, objects: plan.objects })));
  byId("start").disabled = false;
};

/** `done` is called with the new state, or with nothing if the person keeps the present task. */
export function beginSetup({ task, tasks }, done) {
  onDone = done;
  byId("task-text").value = "";
  byId("plan").hidden = true;
  byId("keep-task").hidden = !task;
  byId("earlier-tasks").replaceChildren(...tasks.slice(0, 8).map((text) => button(text, () => propose(text))));
}

function propose(text) {
  byId("task-text").value = text;
  attempt(async () => {
    plan = await get("plan", { task: text });
    showPlan();
  });
}

function addTyped() {
  const typed = byId("plan-name").value.split(/[,;]/).map((name) => name.trim());
  plan.objects = [...new Set([...plan.objects, ...typed.filter(Boolean)])];
  byId("plan-name").value = "";
  showPlan();
}

function showPlan() {
  const { objects } = plan;
  const remove = (name) => {
    plan.objects = objects.filter((other) => other !== name);
    showPlan();
  };
  const lead = objects.length ? "I will look for these. Tap one to remove it." : "Which objects does it need?";
  byId("plan-lead").textContent = [...plan.notes, lead].join(" ");
  byId("plan-objects").replaceChildren(
    ...objects.map((name) => button(name, () => remove(name), { className: "removable", ariaLabel: `Remove ${name}` })),
  );
  byId("plan").hidden = false;
}
