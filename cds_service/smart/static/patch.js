// Makes a live tree match a fresh one in place, so that focus, scrolling and open groups survive.

const USERS_OWN = "open";

export function patch(live, fresh, isBeingTyped) {
  const olds = [...live.childNodes];
  const news = [...fresh.childNodes];
  news.forEach((next, place) => {
    const old = olds[place];
    if (!old) live.append(next);
    else if (old.nodeName !== next.nodeName) old.replaceWith(next);
    else if (old.nodeType !== Node.ELEMENT_NODE) old.nodeValue = next.nodeValue;
    else if (!old.hasAttribute("data-kept")) patchElement(old, next, isBeingTyped);
  });
  olds.slice(news.length).forEach((old) => old.remove());
}

function patchElement(old, next, isBeingTyped) {
  const { value, checked } = next;
  for (const name of old.getAttributeNames()) {
    if (name !== USERS_OWN && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (name !== USERS_OWN && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patch(old, next, isBeingTyped);
  if (old.type === "radio") old.checked = checked;
  else if (old.matches("input, select") && !isBeingTyped(old) && old.value !== value) old.value = value;
}
