"""Every way in which the app can fail, as what happened and what to do about it."""

from enum import Enum

_REOPEN = "Close this page and open the app again from the patient’s chart."
_TELL = "Pass the detail below to your EHR support team."
_RETRY = f"{_REOPEN} If it happens again, pass the detail below to your EHR support team."


class Failure(Enum):
    """An HTTP status, a heading, what happened, and what to do."""

    NO_ISSUER = (
        400,
        "Open this app from the EHR",
        "This address did not say which EHR to use.",
        "Open a patient’s chart, and start the app from its card or from the EHR’s list of apps.",
    )
    UNLISTED = (
        403,
        "This EHR is not set up for the app",
        "The app opens only from EHRs that are listed in its settings. Nothing was read.",
        _TELL,
    )
    DISCOVERY = (
        502,
        "The EHR could not be reached",
        "The app could not find where to sign in.",
        _RETRY,
    )
    STATE = (
        400,
        "This sign-in cannot be used",
        "It has been used already, took too long, or was not started by this app.",
        _REOPEN,
    )
    COOKIE = (
        403,
        "This browser did not open this page",
        "The page was opened in another browser, its session has ended, or cookies are blocked.",
        f"{_REOPEN} If it happens again, open the app in its own window or allow its cookies.",
    )
    DENIED = (
        403,
        "The EHR did not allow access",
        "Permission was declined, or the app asked for something that it may not have.",
        _RETRY,
    )
    TOKEN = (502, "Signing in did not finish", "The EHR did not give the app access.", _RETRY)
    IDENTITY = (
        502,
        "Your identity could not be confirmed",
        "The EHR’s proof of who is signed in did not pass its checks.",
        _RETRY,
    )
    NOT_A_CLINICIAN = (
        403,
        "This app is for clinicians",
        "You are signed in as a patient, or on a patient’s behalf.",
        "Your doctor or nurse can go through your risk of stroke or lung disease with you.",
    )
    NO_PATIENT = (
        400,
        "No patient was chosen",
        "The EHR opened the app without a patient.",
        _REOPEN,
    )
    SCOPE = (
        403,
        "The app may not read this record",
        "The EHR signed you in but withheld permission to see who the patient is.",
        _TELL,
    )
    EXPIRED = (
        401,
        "Your session has ended",
        "Access to a record lasts only a short time.",
        _REOPEN,
    )
    RECORD = (
        502,
        "The record could not be read",
        "The EHR did not send what the app asked for.",
        "Reload this page. If it happens again, pass the detail below to your EHR support team.",
    )
    CSRF = (
        403,
        "That request was not accepted",
        "It did not come from this patient’s page. Nothing was changed or saved.",
        "Reload the patient’s page and try again.",
    )
    READ_ONLY = (
        403,
        "The app may not save to this record",
        "It was given permission only to read. Nothing was saved.",
        "Copy the note and paste it into the chart instead.",
    )
    STORE = (
        503,
        "The app is not available",
        "It cannot reach its own database.",
        f"Try again in a minute. {_TELL}",
    )
    BUSY = (503, "The app is busy", "It has too many requests just now.", "Try again in a moment.")
    REQUEST = (
        400,
        "There is no such page",
        "The address or the request is not one that the app knows.",
        _REOPEN,
    )
    REFUSED = (403, "The app refused this request", "Its settings do not allow it.", _TELL)
    INTERNAL = (500, "Something went wrong", "The app failed while preparing this page.", _RETRY)

    def __init__(self, status: int, title: str, happened: str, remedy: str) -> None:
        self.status, self.title, self.happened, self.remedy = status, title, happened, remedy


class LaunchError(Exception):
    """Raised under /smart, it becomes a page.

    `detail` is for support staff. It is shown but not logged, as an EHR may have written it.
    `restart` is a URL that begins the same launch again.
    """

    def __init__(self, failure: Failure, detail: str = "", restart: str | None = None) -> None:
        super().__init__(failure.name)
        self.failure, self.detail, self.restart = failure, detail[:300], restart
