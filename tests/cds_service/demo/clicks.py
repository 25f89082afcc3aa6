"""What a clinician does on the demo's pages."""


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose(page, name, content):
    page.get_by_label("Choose a Bundle").set_input_files(
        {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    )


def order(page, drug, dose="", frequency="", in_place_of=None):
    for label, text in (("Drug", drug), ("Dose", dose), ("Frequency", frequency)):
        page.get_by_label(label, exact=True).fill(text)
    if in_place_of:
        page.get_by_label("In place of").select_option(label=in_place_of)
    with page.expect_navigation():
        press(page, "Check order")
