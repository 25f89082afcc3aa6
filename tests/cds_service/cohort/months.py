"""The dates of a programme's runs, and ways to look at what a run listed."""

JUNE, JULY, AUGUST = "2026-06-01", "2026-07-01", "2026-08-01"


def shown(run, *columns, name="anticoagulation"):
    return [tuple(row[column] for column in columns) for row in run.rows(name)]


def row_of(run, patient, name="anticoagulation"):
    (row,) = [row for row in run.rows(name) if row["Patient id"] == patient]
    return row


def left(run):
    rows = run.rows("resolved")
    return {row["Patient id"]: row["Reason"] for row in rows if row["List"] == "anticoagulation"}
