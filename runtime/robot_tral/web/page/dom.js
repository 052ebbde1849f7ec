// Small helpers. Text only ever enters the page as text nodes, so a name cannot become markup.

export const byId = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function button(label, onclick, { className = "", key, ariaLabel = null } = {}) {
  const hint = key && el("kbd", { ariaHidden: "true" }, key);
  return el("button", { type: "button", className, onclick, ariaLabel }, label, hint);
}

/** Resolves to an image that is ready to show, so that it never appears after its boxes. */
export async function loadedImage(src, alt) {
  const image = el("img", { src, alt, draggable: false });
  await image.decode();
  return image;
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}
