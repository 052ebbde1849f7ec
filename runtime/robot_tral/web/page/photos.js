// Teach an object from photos. Each shows the box that was taken, which a tap or drag corrects.

import { address, call } from "./api.js";
import { choices } from "./choices.js";
import { count, el, loadedImage } from "./dom.js";
import { attempt, closeSheet, isSheetOpen, openSheet, toast } from "./notices.js";
import { Stage } from "./stage.js";

const MOST_PHOTOS = 16; // At once. The robot keeps its search of that many.

export function addPhotos(files, names) {
  if (files.length > MOST_PHOTOS) return toast(`Choose at most ${MOST_PHOTOS} photos at a time.`, { isFault: true });
  const cells = files.map((file) => el("div", { className: "pending" }, `Looking at ${file.name}…`));
  const hint = el("p", { className: "muted" }, "If a box is wrong, tap the object or drag around it.");
  const grid = el("div", { className: "photos" }, ...cells);
  const spots = [];

  async function takeIn() {
    for (const [index, file] of files.entries()) {
      if (!isSheetOpen() || !grid.isConnected) return;
      try {
        spots.push(await photoIn(cells[index], file));
      } catch (error) {
        cells[index].replaceChildren(el("span", { className: "fault" }, `${file.name}: ${error.message}`));
      }
    }
  }

  const send = (line) =>
    attempt(async () => {
      await arrival;
      if (spots.length === 0) throw new Error("None of these can be used. Choose other photos.");
      let saved;
      for (const spot of spots) saved = await call("POST", "point", { ...spot, answer: line });
      closeSheet();
      toast(`Saved ${count(spots.length, "photo")}: ${saved.example.name ?? saved.example.text}.`);
    });
  openSheet(`What is in ${files.length === 1 ? "this photo" : "these photos"}?`, grid, hint, choices({ names, extras: [], send, adds: true, placeholder: "A new object" }));
  const arrival = takeIn();
}

/** Shows the photo in `cell`, and resolves to its picture and place, which pointing updates. */
async function photoIn(cell, file) {
  const photo = await call("POST", "photos", file);
  const spot = { picture: photo.picture, place: null };
  const outline = (image, box) => stage.show(image, photo, [{ box, style: "subject", spoken: "The box that was taken", isInert: true }]);
  const stage = new Stage((place) =>
    attempt(async () => {
      spot.place = (await call("POST", "outline", { picture: photo.picture, place })).box;
      outline(null, spot.place);
    }),
  );
  outline(await loadedImage(address(`pictures/${photo.picture}`, { side: 640 }), file.name), photo.box);
  cell.replaceWith(stage.element);
  return spot;
}
