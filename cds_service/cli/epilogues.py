"""The reference text that follows the options in the longer commands' --help."""

COHORT = """\
A source is named by the part of its path that tells it apart, less any date that all share, unless
you name it. Hidden files, log.ndjson and earlier results are passed over. Only their owner can read
the files that hold patient data. It exits 1 if the run is incomplete.

From a server, it runs Patient/$export unless given --group or --system, and then fetches any
Medications that the export left out. A refused type leaves the run incomplete, unless it only adds
evidence or names, or is a MedicationStatement that the server does not support.

--filter years leaves out numeric laboratory results and vital signs over five years old, and
exports everything if the server refuses _typeFilter. Use none for a download that evaluate or an
earlier --as-of will read.

A kept --download is updated with _since. It is made afresh after six months or when somebody
rejoins a Group, since a server need not report deletions. So it is when the server's types change,
and always for a Group that does not list its members. An unfinished download stays in
.riskcards-download under --out, and the same command resumes it within a week. --no-resume deletes
it, here and on the server.

Facts are spilled to a private folder under --out, which is removed afterwards, or by the next run
after a crash. Allow free space of a tenth of the uncompressed input, and 1.5 kB a patient. Files
with superseded copies are read again, and a gzipped file is read by one worker. A JSON file or an
NDJSON line is held whole, and is refused above 512 MB. Memory grows with the number of files, so
use NDJSON for hundreds of thousands of patients. A list of over 10,000 rows goes on over further
sheets.

On Dask, a lost worker's tasks are run again, and the run gives up after 30 seconds with no workers.
"""

FIRE = """\
A Bundle with its own Patient stands alone, so files may reuse ids. A reply must be a JSON 200 of up
to 8 MB and 100 levels, and redirects are not followed. Suggested resources are checked against R4,
but not against profiles or invariants. It exits 1 if a file, a check or an expectation fails.

--expect holds for each patient, and can be repeated. no-card means that no service returns a card,
card that some service does, and 412 that each answers 412. Any other word must be some card's
org.riskcards.outcome. SERVICE=OUTCOME holds one service to it.

--ehr standard sends prefetch and no FHIR server, and minimal sends no prefetch. The other two
follow vendors' documents and second-hand accounts, not a live system.

--ehr epic names drugs only by reference, ignores _include, puts a warning in every search, gives
encounter diagnoses no status, and needs a code or category for Observations. Cards must have a
selectionBehavior of any, one action a suggestion, no update, and an alphanumeric topic code.

--ehr oracle fires only patient-view, ignores the parameters that Oracle Health lacks, gives
Observations newest first and 50 to 200 a page, and gives active orders an intent of plan. Links
must have no appContext.

--server ordinary takes 200 ms a request and 1 ms a resource. It gives 50 to a page, or up to 200
with _count, oldest first unless sorted, and prefetch then holds first pages only. The other kinds
each differ in one way: refuses-sort, refuses-count, ignores-sort, ignores-count, pages-by-10,
only-pages-by-10, newest-first, demands-intent, short-queries (a 414 past 2,048 characters),
collapses-slashes, and lacks-types (no dispenses, administrations, devices or service requests).

With --server, or any --ehr but standard, the record is served on 127.0.0.1 with a token that lasts
for the call. For a service on another machine, forward --fhir-port and give --fhir-url.

Templates may read Type/id, and use context and user tokens without FHIRPath. Searches take patient,
subject, _count, _sort, _include and value-quantity:missing. They take these tokens, with :not or
:missing: _id, code, combo-code, component-code, value-concept, category, class, type, status,
intent, clinical-status and verification-status. They take these dates, with eq, lt, le, gt, ge or
:missing: date, effective, effective-time, authored, authoredon, occurrence, whenhandedover,
whenprepared, onset-date, abatement-date and recorded-date. _include takes medication, patient,
subject, encounter, context, requester, request, prescription, has-member and result. Any other
template is left out with a note.

--key is RSA (RS384) or P-384 (ES384), and each request gets a new five-minute token.
"""

EVALUATE = """\
There are three studies. Stroke or TIA is studied in adults with AF, and in all adults, who cannot
have been anticoagulated, with CHA2DS2-VASc as the reference. Undiagnosed COPD is studied from age
40 to 79, with TargetCOPD as the reference. The bleeding scores and Framingham's stroke-or-death
score are not evaluated.

Each score is judged on the patients to whom it applies, against the reference on those same
patients. Missing measurements are assumed, as on the cards. A risk for another period is taken to
the horizon at a constant hazard. The best score needs 100 events.

On the index date, entries recorded later and undated diagnoses are left out, and a diagnosis that
only its Encounter dates is known from discharge. A medicine's present status is ignored, as it
would give away the outcome. With no end or supply, a hospital order or heparin runs for 30 days,
and anything else indefinitely.

Follow-up ends at the event, the horizon, anticoagulation (for stroke), death or the record's last
entry. An event is dated by its onset, else its recording, else the start of its Encounter. A
"history of" code is no event, nor is an entry within 28 days of an earlier stroke. One up to 28
days after death counts.

Event rates have an exact Poisson interval under 100 events. Harrell's C covers all follow-up, and
Royston's D is the Cox coefficient of the score's normal ranks. Calibration is by Kaplan-Meier risk
in tenths. ROC, decision curves, lift and reclassification are at the horizon, weighted for
censoring among similar scores. Other intervals are from a percentile bootstrap, with fixed weights
and ranks and the same resamples for every score.

Old strokes are often coded again, so a recurrence counts only with its own onset, admission or
emergency visit. Where true ones lack these, the rates and C are too low, and where an admission
repeats an old code they are too high. Death is censoring. An export holds each resource's latest
version, so a diagnosis that was refuted later is missing. No allowance is made for comparing
several scores.

A run replaces the last one's outputs in --out, and no other file. If part of the source cannot be
read, the patients affected are left out and it exits 1.
"""

FIT = """\
The learners are untuned: ridge logistic regression with all two-way interactions, a tree of up to
32 leaves, up to 300 boosted trees of depth 3, and a network with 12 hidden units.

Each learns a hazard on person-time from the multi-morbid index's inputs, AF, and the years since AF
and since a stroke. That index's paper also used the length of follow-up, which gives the outcome
away, so expect a lower C than its 0.89. Patients are followed as by evaluate.

In fit.json, each of the models lists the inputs that it uses. A model that was tested on under 100
events says that it cannot be trusted. With no event, or nobody followed to the horizon, nothing is
trained, the folder's models stay and are listed as earlier_models, and it exits 0.
"""


def unwrapped(text: str) -> str:
    """Return each paragraph as one line, so that it can be wrapped to the terminal's width."""
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in text.split("\n\n"))
