// Opens a Bundle as soon as it is chosen, or dropped anywhere on the page.
const input = document.getElementById("bundle");
const title = document.getElementById("drop-title");
const invitation = title.textContent;

function send() {
  if (!input.files.length) return;
  title.textContent = `Opening ${input.files[0].name}…`;
  input.form.submit();
}

input.addEventListener("change", send);
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  input.form.reset();
  title.textContent = invitation;
});
addEventListener("dragover", (event) => {
  event.preventDefault();
  input.form.classList.add("over");
});
addEventListener("dragleave", () => input.form.classList.remove("over"));
addEventListener("drop", (event) => {
  event.preventDefault();
  input.form.classList.remove("over");
  if (event.dataTransfer.files.length > 1) {
    title.textContent = "Drop one file at a time";
    return;
  }
  input.files = event.dataTransfer.files;
  send();
});
