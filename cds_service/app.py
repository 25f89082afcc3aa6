"""The Flask application."""

from datetime import date

from flask import Flask

from cds_service.hooks.routes import hooks_blueprint
from cds_service.serving.operations import operations_blueprint
from cds_service.serving.warm_up import warm_up
from cds_service.settings.schema import Settings
from cds_service.smart.methods.routes import methods_blueprint
from cds_service.smart.routes import smart_blueprint
from cds_service.web.access import Observed, RoutedRequest
from cds_service.web.errors import handle_errors
from cds_service.web.guards import allow_origins, local_only, raise_refusal
from cds_service.web.runtime import start


def create_app(settings: Settings, as_of: date | None = None) -> Flask:
    """Raises `SettingsError`. The app's `Runtime` is in `app.extensions["riskcards"]`."""
    runtime = start(settings, as_of)
    warm_up(runtime.clients)
    app = Flask(__name__, static_folder=None)
    app.extensions["riskcards"] = runtime
    app.request_class = RoutedRequest
    app.wsgi_app = Observed(app.wsgi_app, runtime.metrics)  # type: ignore[method-assign]
    handle_errors(app)
    if not settings.issuers:
        app.before_request(local_only(settings.cors_origins))
    app.before_request(raise_refusal)
    if settings.cors_origins:
        allow_origins(app, settings.cors_origins)
    app.register_blueprint(hooks_blueprint(runtime))
    app.register_blueprint(operations_blueprint(runtime))
    app.register_blueprint(smart_blueprint(runtime))
    app.register_blueprint(methods_blueprint(runtime))
    return app
