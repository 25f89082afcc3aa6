// Sends what the clinician types, and shows what the server makes of it. Nothing is computed here.

import { patch } from "./patch.js";
import { clickFinished, holdingStill } from "./steady.js";

const $ = (selector, within = document) => within.querySelector(selector);
const page = $("#page");
const saveDialog = $("#save");

let typed = { values: {}, units: {} };
let shown = { typed: structuredClone(typed), html: page.innerHTML };
let beingTyped = null;
let queue = Promise.resolve();
let latest = 0;

async function post(step, body) {
  const headers = { Accept: "application/json", "X-CSRF-Token": $("[name=csrf-token]").content };
  let response, reply;
  try {
    response = await fetch(step, { method: "POST", headers, body });
    reply = await response.json();
  } catch {
    throw new Error("The app could not be reached.");
  }
  // Access has ended: take the record off the screen, for the page that says how to get back.
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(`${reply.title}. ${reply.remedy}`);
  $("#fault").textContent = "";
  return reply;
}

function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

function show(html) {
  holdingStill(() => {
    patch(page, parsed(html), (control) => control === beingTyped);
    filter();
  });
  document.activeElement.closest(".field:has(.error)")?.scrollIntoView({ block: "nearest" });
}

// One request at a time, so that the last reply is always for the last edit.
function update(reload = false) {
  const turn = ++latest;
  page.setAttribute("aria-busy", "true");
  queue = queue.then(async () => {
    if (turn !== latest && !reload) return;
    const sent = structuredClone(typed);
    try {
      const { html, edited, said } = await post("reassess", JSON.stringify({ ...sent, reload }));
      // A value set back to the record's is no edit, and must not become one if the record changes.
      for (const name in sent.values) if (!edited.includes(name)) delete sent.values[name];
      if (turn === latest) typed = structuredClone(sent);
      shown = { typed: sent, html };
      $("#said").textContent = reload ? `Record reloaded. ${said}` : said;
      if (reload) $("#none-found").textContent = `Reloaded at ${new Date().toLocaleTimeString()}.`;
    } catch (error) {
      // An input must never show a value that the results beside it do not use.
      if (turn === latest) typed = structuredClone(shown.typed);
      $("#fault").textContent = `That change was not made. ${error.message}`;
    }
    await clickFinished();
    if (turn !== latest) return;
    show(shown.html);
    page.removeAttribute("aria-busy");
  });
}

// A short word must begin a word, so that "TIA" does not find "dementia".
function filter() {
  const words = $("#find").value.toLowerCase().split(/\s+/);
  for (const group of page.querySelectorAll("#inputs details")) {
    for (const field of group.querySelectorAll(".field")) {
      field.hidden = !words.every((word) => field.dataset.words.includes(word.length > 3 ? word : ` ${word}`));
    }
    group.hidden = !$(".field:not([hidden])", group);
  }
}

let openBeforeFinding = null;

function find() {
  const groups = [...page.querySelectorAll("#inputs details")];
  const finding = $("#find").value.trim() !== "";
  openBeforeFinding ??= groups.map((group) => group.open);
  groups.forEach((group, place) => (group.open = finding || openBeforeFinding[place]));
  if (!finding) openBeforeFinding = null;
  filter();
  $("#none-found").textContent = groups.every((group) => group.hidden) ? "No input has that name." : "";
}

function showSave(html) {
  saveDialog.replaceChildren(parsed(html));
  if (!saveDialog.open) saveDialog.showModal();
  $("summary, button", saveDialog).focus();
}

const names = (list = "") => list.split(" ");
const forget = (...fields) => fields.forEach((name) => delete typed.values[name]);

const actions = {
  try({ dataset }) {
    Object.assign(typed.values, JSON.parse(dataset.values));
    update();
  },
  undo(button) {
    const field = button.closest(".field");
    forget(field.dataset.field, ...names(field.dataset.replaces));
    ($("input:checked", field) ?? $("input, select", field)).focus();
    update();
  },
  "undo-all"() {
    typed.values = {};
    $("#inputs").focus({ preventScroll: true });
    update();
  },
  reload: () => update(true),
  close: () => saveDialog.close(),
  async print() {
    await queue;
    window.print();
  },
  async note() {
    await queue;
    $("#copied").textContent = "";
    $("#note").showModal();
  },
  async copy() {
    const note = $("#note pre");
    getSelection().selectAllChildren(note);
    // An EHR's frame is seldom given the clipboard API, but may still copy a selection.
    const copied = await (navigator.clipboard?.writeText(note.textContent) ?? Promise.reject()).then(
      () => true,
      () => document.execCommand("copy"),
    );
    $("#copied").textContent = copied ? "Copied." : "The note is selected: press Ctrl+C to copy it.";
  },
  async review() {
    await queue;
    try {
      showSave((await post("review", JSON.stringify(shown.typed))).html);
    } catch (error) {
      $("#fault").textContent = `Nothing was saved. ${error.message}`;
    }
  },
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-do]");
  if (button) actions[button.dataset.do](button);
});

page.addEventListener("input", ({ target }) => {
  if (target.id === "find") find();
  else if (target.matches(".quantity input")) beingTyped = target;
});

page.addEventListener("focusout", () => (beingTyped = null));

page.addEventListener("change", ({ target }) => {
  const field = target.closest(".field");
  if (!field) return;
  const name = field.dataset.field;
  const unit = $(".unit", field);
  if (unit) typed.units[name] = unit.value;
  if (target !== unit) typed.values[name] = target.value;
  forget(...names(field.dataset.replaces));
  beingTyped = null;
  update();
});

saveDialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = new URLSearchParams(new FormData(event.target));
  for (const button of event.target.querySelectorAll("button")) button.disabled = true;
  event.submitter.textContent = "Saving…";
  try {
    showSave((await post("save", body)).html);
  } catch (error) {
    saveDialog.close();
    $("#fault").textContent = `The save was not confirmed, so look for it in the chart. ${error.message}`;
  }
});
