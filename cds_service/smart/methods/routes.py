"""`/methods/` and `/methods/<score id>`. They hold no patient data and need no sign-in."""

from flask import Blueprint, render_template, request

from cds_service.account.scores import OUTCOMES
from cds_service.advice.guidelines import GUIDELINES
from cds_service.smart.addresses import path_to
from cds_service.smart.headers import protection
from cds_service.smart.methods.catalogue import address, fingerprint, inputs
from cds_service.web.runtime import Runtime
from scores.catalogue import SCORES
from scores.checks import ADULT_AGES
from scores.model import Score


def methods_blueprint(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("methods", __name__, url_prefix="/methods", template_folder="templates")
    sites = [runtime.clients.anonymous.site, *(c.site for c in runtime.clients.listed.values())]
    # A hospital's own model is not listed: only its app links to it.
    pages: dict[tuple[str, str | None], Score] = {(score.id, None): score for score in SCORES} | {
        (score.id, fingerprint(score)): score for site in sites for score in site.local_models
    }

    @blueprint.get("/")
    def index() -> str:
        return render_template("methods/index.html", scores=SCORES)

    @blueprint.get("/<score_id>")
    def method(score_id: str) -> str | tuple[str, int]:
        score = pages.get((score_id, request.args.get("model")))
        if score is None:
            return render_template("methods/index.html", scores=SCORES, missing=True), 404
        guidelines = [each for each in GUIDELINES.values() if each.score == score.id]
        return render_template(
            "methods/score.html", score=score, inputs=inputs(score), guidelines=guidelines
        )

    @blueprint.context_processor
    def shared() -> dict[str, object]:
        return {
            "path_to": path_to,
            "root": runtime.base_url(),
            "address": address,
            "topics": OUTCOMES,
            "oldest_adult": ADULT_AGES[1],
        }

    blueprint.after_request(protection(runtime.settings))
    return blueprint
