// Keeps a redraw from moving what the clinician is about to click.

let pressed = Promise.resolve();
let release = () => {};

// A press ends the typing in a field, and so sends its edit. If the reply moved the rows before the
// release, the click would land on nothing. A list is left out, as it may never report a release.
document.addEventListener("pointerdown", ({ target, button }) => {
  if (button !== 0 || target.closest("select")) return;
  release();
  pressed = new Promise((resolve) => (release = resolve));
});

for (const ending of ["pointerup", "pointercancel", "contextmenu", "keydown"]) {
  document.addEventListener(ending, () => setTimeout(release));
}

export const clickFinished = () => pressed;

// Runs `redraw`, then scrolls so that the control under the pointer, or in focus, has not moved.
export function holdingStill(redraw) {
  const row = document.querySelector("[data-steady]:hover") ?? document.activeElement.closest("[data-steady]");
  const top = () => row.getBoundingClientRect().top;
  const before = row && top();
  redraw();
  if (!row?.isConnected) return;
  row.closest("#inputs")?.scrollBy(0, top() - before);
  window.scrollBy(0, top() - before);
}
