// Ask what is at the place that a person pointed at, and save it with the picture that they saw.

import { address, call } from "./api.js";
import { choices, REFUSALS } from "./choices.js";
import { el } from "./dom.js";
import { announce, attempt, closeSheet, openSheet } from "./notices.js";

export function closeUpOf(picture, box) {
  return address(`pictures/${picture}`, { box: box.join(), side: 640 });
}

/** Resolves when the sheet has closed. `guess` is what the robot calls the object, if anything. */
export function askAbout(stage, place, guess, names) {
  const { picture } = stage.subject;
  const closeUp = el("img", { className: "close-up small", alt: "" });
  if (place.length === 4) closeUp.src = closeUpOf(picture, place);
  const outlined = call("POST", "outline", { picture, place });

  const send = (answer) =>
    attempt(async () => {
      const { box } = await outlined;
      const saved = await call("POST", "point", { picture, place: box, answer });
      closeSheet();
      announce(saved);
    });
  const yes = guess && { name: guess, line: guess };
  const options = choices({ names, yes, extras: REFUSALS, send, adds: true, placeholder: "A new object" });
  const closed = openSheet("What is this?", el("div", { className: "beside" }, closeUp, options));
  attempt(async () => {
    const { box } = await outlined;
    if (!options.isConnected || !stage.isAsking) return;
    stage.draw(box);
    closeUp.src = closeUpOf(picture, box);
    closeUp.alt = "A close-up of the object";
  });
  return closed;
}
