// The object map: where each thing was last seen.

import { address, get } from "./api.js";
import { byId, count, el, pause } from "./dom.js";

const REFRESH_MS = 2000;
const IDLE_MS = 100;
const MOST_SHOWN = 100;
const FIRST_DATE = 1e9; // An earlier time counts from the start of a video or a simulation.
const MAP_EMPTY = "Objects appear here once the robot has found them.";
const MAP_OFF = "This session does not record what it finds. Use serve, without --no-remember.";
const field = byId("where-name");
let rows = new Map(); // By id, so that a picture which is shown does not flicker.

async function watch() {
  for (let shownName, shownAt = 0; ; await pause(IDLE_MS)) {
    const name = field.value.trim();
    const isVisible = !document.hidden && byId("where").offsetParent !== null;
    if (!isVisible || (name === shownName && Date.now() - shownAt < REFRESH_MS)) continue;
    try {
      show(name, await get("where", name ? { name } : {}));
    } catch (error) {
      show(name, { objects: [], unsure: [] }, error.message);
    }
    [shownName, shownAt] = [name, Date.now()];
  }
}

function show(name, { objects, unsure, is_recording }, fault) {
  // In the order of their ids, since those in view would otherwise keep changing places.
  const all = [...objects.map((each) => [each, true]), ...unsure.map((each) => [each, false])];
  const shown = all.slice(0, MOST_SHOWN).sort(([a, isASure], [b, isBSure]) => isBSure - isASure || a.name.localeCompare(b.name) || a.id - b.id);
  rows = new Map(shown.map(([each, isSure]) => [each.id, filled(rows.get(each.id) ?? emptyRow(), each, isSure)]));
  byId("where-list").replaceChildren(...rows.values());
  const none = name ? `“${name}” has not been seen.` : is_recording ? MAP_EMPTY : MAP_OFF;
  const more = all.length > shown.length ? `There are ${all.length - shown.length} more. Type a name to see them.` : "";
  byId("where-note").textContent = fault ?? (all.length ? more : none);
}

function emptyRow() {
  return el("li", {}, el("img", { alt: "" }), el("div"));
}

function filled(row, { id, name, position, frame_id, frame, time, recorded_at, sightings }, isSure) {
  const src = address(`where/${id}/picture`, { seen: recorded_at });
  if (row.firstChild.getAttribute("src") !== src) row.firstChild.src = src;
  const place = position ? `${position.map((value) => value.toFixed(2)).join(", ")} m in ${frame_id}` : `In ${frame}`;
  const when = new Date(1000 * (time > FIRST_DATE ? time : recorded_at)).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  row.lastChild.replaceChildren(
    el("p", {}, el("strong", {}, name), " ", !isSure && el("span", { className: "tag" }, "Not sure")),
    el("p", {}, place),
    el("p", { className: "muted" }, `Last seen ${when}, ${count(sightings, "sighting")}`),
  );
  return row;
}

watch();
