"""Results as Markdown tables."""


def print_table(rows):
    """The first row is the heading. Each is printed as soon as it has been measured."""
    for number, row in enumerate(rows):
        print("|", " | ".join(map(_cell, row)), "|", flush=True)
        if not number:
            print("|" + "---|" * len(row))


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"
    return f"{value:,}" if isinstance(value, int) else value
