// What the robot sees and finds: a camera's frames as they come, or a recording's one by one.

import { address, get } from "./api.js";
import { byId, loadedImage, pause } from "./dom.js";
import { askAbout } from "./pointing.js";
import { Stage } from "./stage.js";

const LEAST_HUNCH = 0.25; // The confidence from which an unreported box is offered for confirming.
const IDLE_MS = 40;
const EMPTY = {
  starting: ["Waiting for the first picture", "This can take a few seconds."],
  stalled: ["The camera has stalled", "Check its cable. The view comes back by itself."],
  ended: ["The camera has stopped", "Start the robot again to get it back."],
  none: ["There is no camera", "You can still teach me from photos, under Objects."],
};
const position = byId("position");
let state, shownKey, lastFrame;

const stage = new Stage((place, mark) => askAbout(stage, place, mark?.guess, state.task.objects.map(({ name }) => name)));
byId("view-stage").append(stage.element);
byId("previous").onclick = () => position.stepDown();
byId("next").onclick = () => position.stepUp();
showEmpty({ status: "starting" });

export function tellView(next) {
  const isFirst = state === undefined;
  state = next;
  if (isFirst) watch();
}

/** Asks for a frame only once the last has been shown, so a slow link just gets fewer. */
async function watch() {
  for (;;) {
    const key = JSON.stringify([position.value, state.task.text, state.memory]);
    const isVisible = !document.hidden && byId("view").offsetParent !== null;
    if (!isVisible || stage.isHeld || (state.source !== "camera" && key === shownKey)) {
      await pause(IDLE_MS);
      continue;
    }
    byId("seeing").ariaBusy = state.source === "recording";
    try {
      if (await refresh()) shownKey = key;
    } catch (error) {
      if (error.status >= 400) showEmpty({ status: "stalled", title: "This frame cannot be shown", message: error.message });
      await pause(1000);
    }
    byId("seeing").ariaBusy = false;
  }
}

/** Resolves to whether what came was shown. */
async function refresh() {
  const view = await get("view", { all: true, index: position.value, after: lastFrame ?? "" });
  const { result } = view;
  if (!result) {
    showEmpty(view);
    await pause(500);
    return true;
  }
  const isNew = result.picture !== stage.subject?.picture;
  const image = isNew && (await loadedImage(address(`pictures/${result.picture}`), "What the robot sees"));
  if (stage.isHeld) return false;
  lastFrame = result.frame;
  stage.show(image, result, marksOf(result));
  const found = result.objects.flatMap(({ name }) => name ?? []);
  byId("view-found").textContent = found.length ? `Found: ${[...new Set(found)].join(", ")}` : "Nothing found";
  byId("view-status").textContent = view.status === "live" ? "Live" : `Frame ${view.index + 1} of ${view.count ?? "…"}`;
  position.max = view.count ? view.count - 1 : view.index + 1;
  byId("stepper").hidden = view.status === "live" || view.count === 1;
  byId("seeing").hidden = false;
  byId("not-seeing").hidden = true;
  return true;
}

function marksOf({ objects, taught }) {
  const answered = taught.map(({ box, name, verdict, text }) =>
    verdict === "named"
      ? { box, guess: name, style: "taught", label: `✓ ${name}` }
      : { box, style: "other", label: `✕ ${text}` },
  );
  const reported = objects
    .filter(({ box, name, confidence }) => (name || confidence >= LEAST_HUNCH) && !answered.some((each) => isSame(each.box, box)))
    .map(({ box, name, best, confidence }) =>
      name
        ? { box, guess: name, style: "found", label: `${name} ${Math.round(100 * confidence)}%` }
        : { box, guess: best, style: "other", label: `${best}?` },
    );
  return [...reported.reverse(), ...answered];
}

function isSame(first, second) {
  const slack = 0.15 * Math.max(first[2] - first[0], first[3] - first[1]);
  return first.every((value, index) => Math.abs(value - second[index]) <= slack);
}

function showEmpty({ status, title, message }) {
  byId("not-seeing-title").textContent = title ?? EMPTY[status][0];
  byId("not-seeing-text").textContent = message ?? EMPTY[status][1];
  byId("seeing").hidden = true;
  byId("not-seeing").hidden = false;
}
