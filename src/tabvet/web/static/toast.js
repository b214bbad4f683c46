// Brief messages, which screen readers announce.

import { h, icon, iconButton } from "./dom.js";

const SHOWN_MS = 7000;

/** `action` is a label and a function. A failure stays until it is dismissed or replaced. */
export function toast(text, { action, failure } = {}) {
  const close = () => element.remove();
  const element = h(
    action ? ".toast.offer" : ".toast",
    null,
    failure && icon("warning"),
    h("p", null, text),
    action && h("button.link", { onclick: () => (close(), action[1]()) }, action[0]),
    iconButton("close", "Dismiss", close),
  );
  document.getElementById("toasts").replaceChildren(element);
  if (!failure) setTimeout(close, SHOWN_MS);
}

/** An action is about what was on show when it was offered. */
export const withdrawOffer = () => document.querySelector(".toast.offer")?.remove();

export const complain = (error) => toast(error.message, { failure: true });
