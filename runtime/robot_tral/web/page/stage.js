// A picture with boxes, in which a person can tap, drag, or move a cross with the arrow keys.

import { el } from "./dom.js";

const DRAG_PIXELS = 10; // A finger that moves less than this has tapped.
const KEY_STEP = 0.025; // Of the picture, for each press of an arrow key.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const area = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
const clamp = (value, most) => Math.min(Math.max(value, 0), most);

export class Stage {
  /** `onPoint(place, mark)` gets a pixel or a box, and the mark if one was hit. The stage is frozen until it resolves. */
  constructor(onPoint) {
    this.onPoint = onPoint;
    this.isPressed = false;
    this.isAsking = false;
    this.marks = [];
    this.element = el("div", { className: "stage", tabIndex: 0, role: "group" });
    this.element.ariaLabel = "The picture. Move the cross with the arrow keys and press Enter, or Tab to a box.";
    this.layer = el("div");
    this.drawn = el("div", { className: "box drawn", hidden: true });
    this.cross = el("div", { className: "cross" });
    this.element.append(el("img"), this.layer, this.drawn, this.cross);
    this.moveCross(0.5, 0.5);
    this.element.onpointerdown = (event) => this.isAsking || this.press(event);
    this.element.addEventListener("press", ({ detail }) => this.press(detail));
    this.element.onkeydown = (event) => this.key(event);
  }

  get isFrozen() {
    return this.isPressed || this.isAsking;
  }

  /** Whether a new picture would pull the scene from under a finger or a focused box. */
  get isHeld() {
    return this.isFrozen || this.layer.querySelector(":focus-visible") !== null;
  }

  /** `subject` has the picture's id and size. Each mark has a `box` and a `style`, and may have a `label`. */
  show(image, subject, marks) {
    this.subject = subject;
    this.marks = marks;
    this.element.style.setProperty("--aspect", subject.size[0] / subject.size[1]);
    if (image) this.element.firstChild.replaceWith(image);
    this.layer.replaceChildren(...marks.map((mark) => this.boxFor(mark)));
  }

  draw(box) {
    this.drawn.hidden = !box;
    if (box) this.place(this.drawn, box);
  }

  boxFor(mark) {
    const label = mark.label && el("span", {}, mark.label);
    const box = el("button", { type: "button", className: `box ${mark.style}`, ariaLabel: mark.spoken ?? mark.label }, label);
    box.classList.toggle("at-top", mark.box[1] < 0.08 * this.subject.size[1]);
    box.classList.toggle("at-right", mark.box[0] > 0.7 * this.subject.size[0]);
    box.onclick = () => this.point(mark.box, mark); // By keyboard: boxes let a pointer through.
    this.place(box, mark.box);
    return box;
  }

  place(element, [x1, y1, x2, y2]) {
    const [width, height] = this.subject.size;
    const shares = [y1 / height, 1 - x2 / width, 1 - y2 / height, x1 / width];
    element.style.inset = shares.map((share) => `${100 * share}%`).join(" ");
  }

  pixelAt({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    const shares = [(clientX - left) / width, (clientY - top) / height];
    return shares.map((share, axis) => clamp(Math.round(share * this.subject.size[axis]), this.subject.size[axis] - 1));
  }

  press(start) {
    if (this.isPressed || !this.subject || start.button !== 0 || !start.isPrimary) return;
    const stage = this.element;
    const [x, y] = this.pixelAt(start);
    const boxTo = (event) => {
      if (Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < DRAG_PIXELS) return null;
      const [toX, toY] = this.pixelAt(event);
      return [Math.min(x, toX), Math.min(y, toY), Math.max(x, toX), Math.max(y, toY)];
    };
    const release = () => {
      stage.onpointermove = stage.onpointerup = stage.onpointercancel = null;
      this.isPressed = false;
      this.draw(null);
    };
    this.isPressed = true;
    stage.setPointerCapture(start.pointerId);
    stage.onpointermove = (event) => this.draw(boxTo(event));
    stage.onpointercancel = release;
    stage.onpointerup = (event) => {
      release();
      const box = boxTo(event);
      if (box) this.point(box);
      else this.tap(x, y);
    };
  }

  tap(x, y) {
    const hits = this.marks.filter(({ box, isInert }) => !isInert && box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3]);
    const [mark] = hits.sort((first, second) => area(first.box) - area(second.box));
    this.point(mark ? mark.box : [x, y], mark);
  }

  async point(place, mark) {
    if (this.isAsking) return;
    this.isAsking = true;
    this.draw(place.length === 4 ? place : null);
    try {
      await this.onPoint(place, mark);
    } finally {
      this.draw(null);
      this.isAsking = false;
      if (this.layer.contains(document.activeElement)) this.element.focus();
    }
  }

  moveCross(x, y) {
    this.crossAt = [clamp(x, 0.99), clamp(y, 0.99)];
    [this.cross.style.left, this.cross.style.top] = this.crossAt.map((share) => `${100 * share}%`);
  }

  key(event) {
    if (event.target !== this.element || !this.subject) return;
    const [x, y] = this.crossAt;
    const way = ARROWS[event.key];
    if (way) this.moveCross(x + KEY_STEP * way[0], y + KEY_STEP * way[1]);
    else if (event.key === "Enter") this.tap(Math.round(x * this.subject.size[0]), Math.round(y * this.subject.size[1]));
    else return;
    event.preventDefault();
  }
}
